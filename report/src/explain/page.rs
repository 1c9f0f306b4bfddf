//! The page: empty panes, the explanation as JSON, and the script that fills the one from the other.

use maud::{Markup, PreEscaped, html};

use super::Explanation;
use crate::page::page;

const SCRIPT: &str = concat!(include_str!("drawing.js"), include_str!("explain.js"));

impl Explanation {
    pub fn html(&self) -> String {
        // With no `<`, no text can end the element that holds it.
        let json = serde_json::to_string(self).expect("an explanation is plain data").replace('<', "\\u003c");
        let stepper = html! {
            button #previous title="Previous decision (←)" aria-label="Previous decision" { "←" }
            button #next title="Next decision (→)" aria-label="Next decision" { "→" }
            input #slider type="range" min="0" aria-label="Decision";
            span #position {}
            select #action aria-label="Kind of decision" {}
        };
        let body = html! {
            header {
                h1 { (self.program) }
                select #function aria-label="Function" {}
                span.muted { b { (self.allocator) } " with " (self.registers) " registers" }
                div #totals {}
            }
            @for note in &self.notes { p.note { (with_code(note)) } }
            noscript { p.note { "This page needs JavaScript." } }
            main {
                (pane("source", "Source", html! {}))
                (pane("mir", "Machine IR and live ranges", html! { span #registers {} }))
                (pane("assembly", "Assembly", html! {}))
                (pane("flow", "Control flow", html! { span #flow-unit {} }))
                (pane("decisions", "Decisions", stepper))
                (pane("graph", "Interference", html! { span #graph-scope {} }))
            }
            footer #status aria-live="polite" {}
            script #data type="application/json" { (PreEscaped(json)) }
            script { (PreEscaped(SCRIPT)) }
        };
        page(&format!("{}: nova explain", self.program), include_str!("explain.css"), body)
    }
}

/// What a message has between backticks is code.
fn with_code(message: &str) -> Markup {
    html! { @for (index, part) in message.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn pane(id: &str, title: &str, tools: Markup) -> Markup {
    html! {
        section style=(format!("grid-area:{id}")) {
            div.bar { h2 { (title) } (tools) }
            div.content id=(id) tabindex="0" {}
        }
    }
}
