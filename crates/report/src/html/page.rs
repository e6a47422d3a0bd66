//! The frame around every page, and the styles and scripts that it carries.

use super::Html;
use crate::html;
use base64::Engine;
use sha2::{Digest, Sha256};

const FRAME: &str = include_str!("assets/page.html");

macro_rules! assets {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("assets/", $name)))),*] };
}

/// By name. Scripts run in this order, and speak to each other through events on the document.
pub const ASSETS: [(&str, &str); 7] =
    assets!["base.css", "run.css", "mutation.css", "theme.js", "timeline.js", "tests.js", "live.js"];

/// The policy of a served page. That of a file allows its own inline styles and scripts instead.
pub const SERVED_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                                 img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Default)]
pub struct Page {
    pub title: String,
    /// The dashboard's links. A page without any is a file, and holds all that it needs.
    pub navigation: Html,
    /// Whether it fetches itself anew while it is open.
    pub live: bool,
}

impl Page {
    /// What comes before the page's own content, and what comes after.
    pub fn frame(&self) -> (String, &'static str) {
        let (opening, closing) = FRAME.split_once("<!-- content -->").unwrap_or_default();
        let assets = if self.navigation.is_empty() { inline_assets() } else { linked_assets() };
        let live = self.live.then(|| html!(r#"<meta name="live" content="on">"#));
        let head = html!("<title>{} · muster</title>\n{}{}", self.title, live, assets);
        let opening = opening.replacen("<!-- navigation -->", &self.navigation.to_string(), 1);
        (opening.replacen("<!-- head -->", &head.to_string(), 1), closing)
    }
}

/// The theme is set before the first paint. The other scripts are modules, which wait for the page.
fn script_type(name: &str) -> &'static str {
    if name == "theme.js" { "text/javascript" } else { "module" }
}

fn linked_assets() -> Html {
    let link = |(name, _): (&str, &str)| match name.ends_with(".css") {
        true => html!("<link rel=\"stylesheet\" href=\"/assets/{}\">\n", name),
        false => html!("<script type=\"{}\" src=\"/assets/{}\"></script>\n", script_type(name), name),
    };
    ASSETS.into_iter().map(link).collect()
}

fn inline_assets() -> Html {
    let (mut styles, mut scripts, mut elements) = (String::new(), String::new(), Vec::new());
    for (name, text) in ASSETS.into_iter().filter(|&(name, _)| name != "live.js") {
        // A browser hashes the text as parsed, with line feeds only.
        let text = text.replace('\r', "");
        let hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(&text));
        let (allowed, element) = match name.ends_with(".css") {
            true => (&mut styles, html!("<style>{}</style>\n", Html::trusted(text))),
            false => (
                &mut scripts,
                html!("<script type=\"{}\">{}</script>\n", script_type(name), Html::trusted(text)),
            ),
        };
        allowed.push_str(&format!(" 'sha256-{hash}'"));
        elements.push(element);
    }
    let policy = format!("default-src 'none'; img-src data:; style-src{styles}; script-src{scripts}");
    html!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{}\">\n{}",
        policy,
        Html::from_iter(elements)
    )
}
