//! A Word document, streamed into its archive. Rows are paragraphs with tab stops, since word processors
//! lay out long tables very slowly.

use super::Report;
use super::outline::{self, Block};
use crate::html::Html;
use crate::{html, words};
use muster_model::{Counts, Status};
use std::io::{self, BufWriter, Cursor, Write};
use zip::write::SimpleFileOptions;

const PARTS: [(&str, &str); 5] = [
    ("[Content_Types].xml", include_str!("content-types.xml")),
    ("_rels/.rels", include_str!("package-rels.xml")),
    ("word/_rels/document.xml.rels", include_str!("document-rels.xml")),
    ("word/styles.xml", include_str!("styles.xml")),
    ("word/footer.xml", include_str!("footer.xml")),
];
const DOCUMENT: &str = include_str!("document.xml");

/// The width between the margins, in twentieths of a point.
const WIDTH: u64 = 9906;

pub fn write(out: &mut dyn Write, report: Report) -> io::Result<()> {
    // Only the compressed archive is held. Sizes can then precede the parts, which every reader accepts.
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_level(Some(3));
    for (name, text) in PARTS {
        zip.start_file(name, options)?;
        zip.write_all(text.as_bytes())?;
    }
    zip.start_file("word/document.xml", options)?;
    let (head, tail) = DOCUMENT.split_once("<!-- blocks -->").unwrap_or_default();
    let mut body = BufWriter::with_capacity(1 << 16, &mut zip);
    body.write_all(head.as_bytes())?;
    outline::blocks(report).try_for_each(|block| write!(body, "{}", markup(block)))?;
    body.write_all(tail.as_bytes())?;
    body.flush()?;
    drop(body);
    out.write_all(zip.finish()?.get_ref())
}

fn markup(block: Block) -> Html {
    match block {
        Block::Title { text, verdict, tone } => {
            let title = paragraph("Title", run(&text));
            html!("{}{}", title, paragraph("Subtitle", toned(tone, verdict)))
        }
        Block::Summary(counts) => summary(counts),
        Block::Facts(facts) => {
            facts.iter().map(|(label, value)| paragraph("Fact", run(&format!("{label}\t{value}")))).collect()
        }
        Block::Heading(text) => paragraph("Heading1", run(text)),
        Block::Columns(columns) => paragraph("Columns", run(&columns.join("\t"))),
        Block::Row { tone, cells: [label, name, figure] } => {
            paragraph("Row", html!("{}{}", toned(tone, &label), run(&format!("\t{name}\t{figure}"))))
        }
        Block::Failure { status, name, notes } => {
            let heading = html!("{}{}", toned(status, words::status(status)), run(&format!("  {name}")));
            html!("{}{}", paragraph("Heading2", heading), paragraph("Note", run(&notes)))
        }
        Block::Log { label, text } => {
            let label = (!label.is_empty()).then(|| paragraph("Note", run(label)));
            html!("{}{}", label, text.lines().map(|line| paragraph("Log", run(line))).collect::<Html>())
        }
    }
}

fn paragraph(style: &str, runs: Html) -> Html {
    html!(r#"<w:p><w:pPr><w:pStyle w:val="{}"/></w:pPr>{}</w:p>"#, style, runs)
}

fn run(text: &str) -> Html {
    let piece = |(index, piece)| {
        let tab = (index > 0).then(|| html!("<w:tab/>"));
        html!(r#"{}<w:t xml:space="preserve">{}</w:t>"#, tab, piece)
    };
    html!("<w:r>{}</w:r>", text.split('\t').enumerate().map(piece).collect::<Html>())
}

fn toned(tone: Status, text: &str) -> Html {
    let style = html!(r#"<w:rPr><w:b/><w:color w:val="{}"/></w:rPr>"#, color(tone));
    html!(r#"<w:r>{}<w:t xml:space="preserve">{}</w:t></w:r>"#, style, text)
}

fn color(status: Status) -> String {
    outline::ink(status).map(|channel| format!("{channel:02X}")).concat()
}

/// The counts, and below them a bar made of a table's cells.
fn summary(counts: Counts) -> Html {
    let figure = |(status, count)| toned(status, &format!("{count} {}     ", words::status(status)));
    let figures = paragraph("Counts", words::tally(counts).map(figure).collect());
    let widths: Vec<_> =
        words::shares(counts).map(|(status, share)| (status, (share * WIDTH as f64) as u64)).collect();
    if widths.is_empty() {
        return paragraph("Counts", run(&words::counts(counts)));
    }
    let grid: Html = widths.iter().map(|(_, width)| html!(r#"<w:gridCol w:w="{}"/>"#, width)).collect();
    let cell = |&(status, width): &(Status, u64)| {
        let shade = html!(r#"<w:shd w:val="clear" w:color="auto" w:fill="{}"/>"#, color(status));
        let blank = paragraph("Bar", Html::default());
        html!(r#"<w:tc><w:tcPr><w:tcW w:w="{}" w:type="dxa"/>{}</w:tcPr>{}</w:tc>"#, width, shade, blank)
    };
    let layout = html!(
        r#"<w:tblStyle w:val="Chart"/><w:tblW w:w="{}" w:type="dxa"/><w:tblLayout w:type="fixed"/>"#,
        WIDTH
    );
    let cells: Html = widths.iter().map(cell).collect();
    let table = html!(
        "<w:tbl><w:tblPr>{}</w:tblPr><w:tblGrid>{}</w:tblGrid><w:tr>{}</w:tr></w:tbl>",
        layout,
        grid,
        cells
    );
    html!("{}{}{}", figures, table, paragraph("Bar", Html::default()))
}
