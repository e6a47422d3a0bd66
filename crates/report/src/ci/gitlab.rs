//! GitLab's log sections.

/// It starts open, since it holds what the reader came for.
pub fn section(number: u64, title: &str, text: &str) -> String {
    let (now, name) = (jiff::Timestamp::now().as_second(), format!("muster_{}_{number}", std::process::id()));
    format!(
        "\x1b[0Ksection_start:{now}:{name}\r\x1b[0K{title}\n{text}\x1b[0Ksection_end:{now}:{name}\r\x1b[0K\n"
    )
}
