//! Splitting the output of a Go test binary, run with `-test.v=test2json`, into the testing package's own
//! lines and everything else.

/// Begins each line of the testing package, wherever the text before it stopped.
const MARKER: u8 = 0x16;

/// A marked line that grows past this is some test's binary output.
const LONGEST: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Skip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame<'a> {
    Run(&'a str),
    Pause(&'a str),
    Continue(&'a str),
    /// The text that follows is this test's, or with an empty name nobody's.
    Name(&'a str),
    End(&'a str, Verdict),
    /// The last line: all tests have ended.
    Summary,
    Text(&'a [u8]),
}

/// Hands over all that is whole in `buffer`, with the bytes that it was read from, and leaves the rest.
pub fn drain(buffer: &mut Vec<u8>, ended: bool, take: &mut dyn FnMut(Frame, &[u8])) {
    let mut rest = &buffer[..];
    while let Some(&first) = rest.first() {
        let length = if first == MARKER {
            match memchr::memchr2(b'\n', MARKER, &rest[1..]) {
                Some(at) => 1 + at + usize::from(rest[1 + at] == b'\n'),
                None if ended || rest.len() > LONGEST => rest.len(),
                None => break,
            }
        } else {
            memchr::memchr(MARKER, rest).unwrap_or(rest.len())
        };
        let (bytes, after) = rest.split_at(length);
        take(parse(bytes).unwrap_or(Frame::Text(bytes)), bytes);
        rest = after;
    }
    buffer.drain(..buffer.len() - rest.len());
}

fn parse(bytes: &[u8]) -> Option<Frame<'_>> {
    let line = str::from_utf8(bytes.strip_prefix(&[MARKER])?).ok()?.strip_suffix('\n')?.trim();
    // The testing package has replaced all blanks in names.
    let mut words = line.split_ascii_whitespace();
    Some(match (words.next()?, words.next(), words.next()) {
        ("===", Some("RUN"), Some(name)) => Frame::Run(name),
        ("===", Some("PAUSE"), Some(name)) => Frame::Pause(name),
        ("===", Some("CONT"), Some(name)) => Frame::Continue(name),
        ("===", Some("NAME" | "ATTR" | "ARTIFACTS"), name) => Frame::Name(name.unwrap_or("")),
        ("---", Some("PASS:"), Some(name)) => Frame::End(name, Verdict::Pass),
        ("---", Some("FAIL:"), Some(name)) => Frame::End(name, Verdict::Fail),
        ("---", Some("SKIP:"), Some(name)) => Frame::End(name, Verdict::Skip),
        ("PASS" | "FAIL", None, _) => Frame::Summary,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// The frames other than text, and all the bytes that were handed over.
    fn read(stream: &[u8], size: usize) -> (Vec<String>, Vec<u8>) {
        let (mut frames, mut all, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
        let mut take = |frame: Frame, bytes: &[u8]| {
            all.extend_from_slice(bytes);
            frames.extend((!matches!(frame, Frame::Text(_))).then(|| format!("{frame:?}")));
        };
        for chunk in stream.chunks(size) {
            buffer.extend_from_slice(chunk);
            drain(&mut buffer, false, &mut take);
        }
        drain(&mut buffer, true, &mut take);
        (frames, all)
    }

    #[test]
    fn only_marked_lines_are_frames() {
        let stream = b"\x16=== RUN   TestA/x\n--- PASS: TestA (0.00s)\nno newline\x16\
            \x16--- FAIL: TestA/x (0.01s)\n\x16=== NAME  \n\x16FAIL\n";
        let expected = [r#"Run("TestA/x")"#, r#"End("TestA/x", Fail)"#, r#"Name("")"#, "Summary"];
        assert_eq!(read(stream, 1000).0, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_byte_is_lost_and_chunks_do_not_matter(
            stream in "(\x16|\n|=== RUN   |--- PASS: |TestÉ| \\(0s\\)|PASS|\x00){0,24}",
            size in 1..20usize,
        ) {
            let whole = read(stream.as_bytes(), 10_000);
            prop_assert_eq!(&whole.1, stream.as_bytes());
            prop_assert_eq!(read(stream.as_bytes(), size), whole);
        }
    }
}
