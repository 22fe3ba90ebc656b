//! Finds the fenced blocks of a page.

pub(crate) struct Block {
    pub(crate) language: String,
    pub(crate) text: String,
    /// False after a comment such as `<!-- not run: it needs a model -->`.
    pub(crate) can_run: bool,
}

pub(crate) fn blocks(page: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = page.lines();
    let mut previous = "";
    while let Some(line) = lines.next() {
        if let Some(language) = line.strip_prefix("```") {
            let inside = lines.by_ref().take_while(|line| *line != "```");
            blocks.push(Block {
                language: language.to_owned(),
                text: inside.map(|line| format!("{line}\n")).collect(),
                can_run: !previous.starts_with("<!-- not run: "),
            });
        }
        previous = line;
    }
    blocks
}

impl Block {
    /// The commands of a `console` block, each with the output that is shown below it.
    pub(crate) fn commands(&self) -> Vec<(&str, &str)> {
        let session = self.text.strip_prefix("$ ").expect("a console block starts with a command");
        session.split("\n$ ").map(|step| step.split_once('\n').unwrap_or((step, ""))).collect()
    }
}
