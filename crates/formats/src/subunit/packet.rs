//! One subunit v2 packet, to and from bytes.

pub const SIGNATURE: u8 = 0xb3;
/// The protocol's limit on a whole packet.
const LONGEST: usize = (4 << 20) - 1;
/// Keeps the look at a false packet short.
const MOST_TAGS: u32 = 1024;

const VERSION: u16 = 0x2000;
const ID: u16 = 0x0800;
const ROUTE: u16 = 0x0400;
const TIME: u16 = 0x0200;
const RUNNABLE: u16 = 0x0100;
const TAGS: u16 = 0x0080;
const FILE: u16 = 0x0040;
const MIME: u16 = 0x0020;
const END_OF_FILE: u16 = 0x0010;

const NANOS: i64 = 1_000_000_000;

/// In the order of their codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    None,
    Exists,
    InProgress,
    Success,
    UnexpectedSuccess,
    Skip,
    Fail,
    ExpectedFailure,
}

impl State {
    const ALL: [Self; 8] = [
        Self::None,
        Self::Exists,
        Self::InProgress,
        Self::Success,
        Self::UnexpectedSuccess,
        Self::Skip,
        Self::Fail,
        Self::ExpectedFailure,
    ];
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packet<'a> {
    pub state: State,
    /// Nanoseconds since 1970.
    pub time: Option<i64>,
    pub id: Option<&'a [u8]>,
    pub runnable: bool,
    pub tags: Vec<&'a [u8]>,
    pub mime: Option<&'a [u8]>,
    /// A name, and a piece of the attachment that has it.
    pub file: Option<(&'a [u8], &'a [u8])>,
    pub end_of_file: bool,
    pub route: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// More bytes could still make it a packet.
    Incomplete,
    /// It does not even begin like one.
    Foreign,
    /// Its fields do not add up to its length.
    Malformed,
    Checksum {
        length: usize,
    },
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    /// The top two bits say how many more bytes follow.
    fn number(&mut self) -> Option<u32> {
        let [first] = self.array()?;
        let rest = self.0.split_off(..usize::from(first >> 6))?;
        Some(rest.iter().fold(u32::from(first & 0x3f), |number, &byte| (number << 8) | u32::from(byte)))
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.number()? as usize;
        self.0.split_off(..length)
    }

    fn packet(mut self, flags: u16) -> Option<Packet<'a>> {
        let has = |flag| flags & flag != 0;
        let mut packet = Packet {
            state: State::ALL[usize::from(flags & 7)],
            runnable: has(RUNNABLE),
            end_of_file: has(END_OF_FILE),
            ..Packet::default()
        };
        if has(TIME) {
            packet.time =
                Some(i64::from(u32::from_be_bytes(self.array()?)) * NANOS + i64::from(self.number()?));
        }
        if has(ID) {
            packet.id = Some(self.string()?);
        }
        if has(TAGS) {
            let count = self.number().filter(|&count| count <= MOST_TAGS)?;
            packet.tags = (0..count).map(|_| self.string()).collect::<Option<_>>()?;
        }
        if has(MIME) {
            packet.mime = Some(self.string()?);
        }
        if has(FILE) {
            packet.file = Some((self.string()?, self.string()?));
        }
        if has(ROUTE) {
            packet.route = Some(self.string()?);
        }
        self.0.is_empty().then_some(packet)
    }
}

impl<'a> Packet<'a> {
    /// Reads the packet that `bytes` begin with, and gives its length.
    pub fn decode(bytes: &'a [u8]) -> Result<(Self, usize), Flaw> {
        if bytes.get(1).is_some_and(|byte| u16::from(byte & 0xf0) << 8 != VERSION) {
            return Err(Flaw::Foreign);
        }
        let mut header = Fields(bytes);
        let [_, high, low] = header.array().ok_or(Flaw::Incomplete)?;
        let length = header.number().ok_or(Flaw::Incomplete)? as usize;
        let header_length = bytes.len() - header.0.len();
        if !(header_length + 4..=LONGEST).contains(&length) {
            return Err(Flaw::Malformed);
        }
        let (content, checksum) = bytes.get(..length).ok_or(Flaw::Incomplete)?.split_at(length - 4);
        let fields = Fields(&content[header_length..]);
        let packet = fields.packet(u16::from_be_bytes([high, low])).ok_or(Flaw::Malformed)?;
        if crc32fast::hash(content).to_be_bytes() != checksum {
            return Err(Flaw::Checksum { length });
        }
        Ok((packet, length))
    }

    /// The caller keeps the fields small enough for one packet.
    pub fn encode(&self) -> Vec<u8> {
        let mut flags = VERSION | self.state as u16;
        let mut body = Vec::new();
        if let Some(time) = self.time {
            flags |= TIME;
            body.extend(((time / NANOS) as u32).to_be_bytes());
            put_number(&mut body, (time % NANOS) as usize);
        }
        let tags = &self.tags[..self.tags.len().min(MOST_TAGS as usize)];
        let file = self.file.map(<[_; 2]>::from);
        let file = file.as_ref().map_or(&[][..], |file| &file[..]);
        let (id, mime, route) = (self.id.as_slice(), self.mime.as_slice(), self.route.as_slice());
        for (flag, strings) in [(ID, id), (TAGS, tags), (MIME, mime), (FILE, file), (ROUTE, route)] {
            if strings.is_empty() {
                continue;
            }
            flags |= flag;
            if flag == TAGS {
                put_number(&mut body, strings.len());
            }
            for string in strings {
                put_number(&mut body, string.len());
                body.extend_from_slice(string);
            }
        }
        flags |= (RUNNABLE * u16::from(self.runnable)) | (END_OF_FILE * u16::from(self.end_of_file));

        // The length counts its own bytes.
        let rest = 1 + 2 + body.len() + 4;
        let mut packet = [&[SIGNATURE][..], &flags.to_be_bytes()].concat();
        put_number(&mut packet, rest + width(rest + width(rest)));
        packet.append(&mut body);
        packet.extend(crc32fast::hash(&packet).to_be_bytes());
        packet
    }
}

fn width(number: usize) -> usize {
    1 + [1 << 6, 1 << 14, 1 << 22].iter().filter(|&&limit| number >= limit).count()
}

fn put_number(out: &mut Vec<u8>, number: usize) {
    let width = width(number);
    let tagged = number as u32 | ((width as u32 - 1) << (8 * width - 2));
    out.extend_from_slice(&tagged.to_be_bytes()[4 - width..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_matches_the_protocols_own_example() {
        let packet = Packet { state: State::Exists, id: Some(b"foo"), runnable: true, ..Packet::default() };
        let bytes = b"\xb3\x29\x01\x0c\x03foo\x08\x55\x5f\x1b";
        assert_eq!(packet.encode(), bytes);
        assert_eq!(Packet::decode(bytes), Ok((packet, 12)));
    }
}
