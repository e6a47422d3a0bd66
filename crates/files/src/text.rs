//! Text files that users hand to muster.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// A file's text, without its byte order mark. One over the limit is refused, and so is a pipe that never ends.
pub fn read_text(path: impl AsRef<Path>, most_mebibytes: u64) -> io::Result<String> {
    let (file, most) = (File::open(path)?, most_mebibytes << 20);
    let too_large =
        || io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {most_mebibytes} MiB"));
    let size = file.metadata()?.len();
    if size > most {
        return Err(too_large());
    }
    let mut text = String::with_capacity(size as usize);
    if file.take(most + 1).read_to_string(&mut text)? as u64 > most {
        return Err(too_large());
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_itself_is_read_and_no_more() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}é").unwrap();
        assert_eq!(read_text(&file, 1).unwrap(), "é");
        file.as_file().set_len(1 << 20).unwrap();
        assert_eq!(read_text(&file, 1).unwrap().len(), (1 << 20) - 3);
        file.as_file().set_len((1 << 20) + 1).unwrap();
        for path in [file.path(), Path::new("/dev/zero")] {
            assert_eq!(read_text(path, 1).unwrap_err().to_string(), "it is larger than 1 MiB");
        }
    }
}
