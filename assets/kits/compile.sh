#!/usr/bin/env bash
# Written by chipfit. It has not been run against the real compiler.
set -euo pipefail
{% if takes_images %}

if [ $# -ne 1 ]; then
  echo "Give a folder of images like those that the model will see." >&2
  exit 2
fi
declare images
images=$(cd -- "$1" && pwd)
{% endif %}

cd "$(dirname "$0")"
{{ command | safe }} 2>&1 | tee compile.log
