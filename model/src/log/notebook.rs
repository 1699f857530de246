//! The output of a Jupyter notebook's cells, as one text.

use serde_json::Value;

pub fn outputs(notebook: &Value) -> Option<String> {
    let mut text = String::new();
    let cells = notebook.get("nbformat").and(notebook.get("cells"))?.as_array()?;
    for cell in cells {
        for output in cell["outputs"].as_array().into_iter().flatten() {
            // A stream's parts are pieces of one text; a traceback's are lines.
            for (parts, ending) in
                [(&output["text"], ""), (&output["data"]["text/plain"], ""), (&output["traceback"], "\n")]
            {
                for part in
                    parts.as_array().map_or(std::slice::from_ref(parts), Vec::as_slice).iter().filter_map(Value::as_str)
                {
                    text += part;
                    text += ending;
                }
            }
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }
    Some(text)
}
