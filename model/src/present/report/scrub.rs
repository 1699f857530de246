//! Takes folders, user names and host names out of text that is about to be shared.

use crate::base::error::Result;
use crate::graph::Graph;
use crate::log::scan::pattern;
use crate::log::text::Text;
use crate::project::Project;
use rayon::iter::ParallelIterator;
use rayon::prelude::ParallelString;
use regex::{Captures, Regex};
use std::sync::{Arc, LazyLock};

/// A quoted path may hold spaces; so may a bare one under a user's folder, up to its file name.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(['"])((?:/|~/|[A-Za-z]:[\\/]|\\\\)[^'"\n]*)|(?:[A-Za-z]:\\|/(?:home|Users)/)[^'"\n:,;=()]*?[\\/][^\s\\/'",;:()]+\.[A-Za-z]\w{0,5}\b(?:[\\/][^\s'",;:()]*)?|(?:[A-Za-z]:)?[\w.~$+%@-]*(?:[/\\]+[\w.~+%@-]+)+[/\\]?"#,
    )
});

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b[a-z]+://[^\s'\x22)]+|[\w.-]+@[\w.-]+|\b\d{1,3}(?:\.\d{1,3}){3}\b"));
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(host(?:name)? ?[=:] ?'?|user(?:name| ID)? ?[=:] ?'?|resolve '|connection \(\d+\): )[\w.-]+")
});

/// A user's own folder, whose name may hold a dot or a space, and so pass for a file or for two words.
static HOME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\\/](?:home|Users)[\\/]+)(?:[^\\/\n'":,;=()]+([\\/])|[\w.@-]+(?: \p{Lu}\w+)*)"#));
const SYSTEM_FOLDERS: [&str; 18] = [
    "home",
    "Users",
    "root",
    "tmp",
    "var",
    "opt",
    "usr",
    "mnt",
    "media",
    "srv",
    "data",
    "content",
    "local",
    "workspace",
    "work",
    "app",
    "Volumes",
    "scratch",
];

/// ONNX names look like paths too: `/model.7/conv/Conv`.
fn is_node_name(path: &str, graph: Option<&Graph>) -> bool {
    let is_in_model = || {
        graph.is_some_and(|graph| {
            graph.nodes.iter().any(|node| node.name.starts_with(path))
                || graph.tensors.iter().any(|tensor| tensor.name == path)
        })
    };

    let first = path.trim_start_matches('/').split('/').next().unwrap_or("");
    let last = path.rsplit('/').next().unwrap_or("");

    let looks_like_one = path.starts_with('/')
        && !SYSTEM_FOLDERS.contains(&first)
        && last.starts_with(char::is_uppercase)
        && !last.contains(['.', ' ']);
    looks_like_one || is_in_model()
}

fn file_only(path: &str, graph: Option<&Graph>) -> String {
    // An installed package's own folders are nobody's secret, and they tell at which stage a traceback arose.
    if let Some((_, in_package)) = path.rsplit_once("-packages/") {
        return format!("site-packages/{in_package}");
    }

    let bare = path.trim_end_matches('.');
    let last = bare.rsplit(['/', '\\']).next().unwrap_or("");
    let is_file = last.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic));
    let is_rooted = bare.starts_with(['/', '\\', '~', '.', '$']) || bare.get(1..2) == Some(":");

    if !(is_file || is_rooted) || is_node_name(bare, graph) {
        path.into()
    } else if is_file {
        format!("{last}{}", &path[bare.len()..])
    } else {
        "…".into()
    }
}

/// The project as a .chipfit file that is fit to send.
pub fn scrubbed_project(project: &Project) -> Result<Vec<u8>> {
    let graph = project.model().map(|model| &model.graph);
    let mut stored = project.stored();

    for log in &mut stored.logs {
        let lines: Vec<String> = log.text.body().par_split('\n').map(|line| scrub(line, graph)).collect();
        log.text = Arc::new(Text::from_clean(lines.join("\n"))?);
    }

    stored.to_bytes()
}

/// The text without them. The names of the `graph`'s nodes stay.
pub fn scrub(text: &str, graph: Option<&Graph>) -> String {
    let text = HOME.replace_all(text, "${1}user${2}");
    let text = ADDRESS.replace_all(&text, "…");
    let text = NAMED.replace_all(&text, "${1}…");
    let replace = |found: &Captures| match found.get(2) {
        Some(quoted) => format!("{}{}", &found[1], file_only(quoted.as_str(), graph)),
        None => file_only(&found[0], graph),
    };

    PATH.replace_all(&text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::scrub;

    #[test]
    fn folders_users_and_hosts_go_and_layer_names_stay() {
        for (line, shared) in [
            ("No such file: '/home/user1/My Models/best.onnx'", "No such file: 'best.onnx'"),
            (r"Saved to C:\Users\Some User\out\net.har now", "Saved to net.har now"),
            ("reading customers/acme/net.onnx.", "reading net.onnx."),
            ("user1@lab-7:~/secret$ mx_nc", "…:…$ mx_nc"),
            ("cwd is /home/user1", "cwd is …"),
            (r#"File "/home/user1/venv/lib/site-packages/sdk/parser/a.py""#, r#"File "site-packages/sdk/parser/a.py""#),
            ("cwd is /home/user.one", "cwd is …"),
            (r"in C:\Users\Some User\Desktop now", "in … now"),
            ("in /export/home/user1/Work", "in /export/home/user/Work"),
            ("HTTPConnectionPool(host='build.acme.example', port=1)", "HTTPConnectionPool(host='…', port=1)"),
            (
                "Matmul ('/model.10/m/m.0/attn/MatMul') lcus=(141/80)",
                "Matmul ('/model.10/m/m.0/attn/MatMul') lcus=(141/80)",
            ),
        ] {
            assert_eq!(scrub(line, None), shared);
        }
    }
}
