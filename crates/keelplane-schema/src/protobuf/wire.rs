//! The protobuf wire format: numbered fields that hold an integer, eight bytes, or a run of bytes.

use crate::DecodeError;

const VARINT: u8 = 0;
const FIXED64: u8 = 1;
const BYTES: u8 = 2;
const FIXED32: u8 = 5;

const TRUNCATED: DecodeError = DecodeError::Protobuf("the data ends in the middle of a field");
const WRONG_TYPE: DecodeError = DecodeError::Protobuf("a field has the wrong wire type");

/// What one occurrence of a field holds.
#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Varint(u64),
    Fixed64([u8; 8]),
    Bytes(&'a [u8]),
    /// No Kubernetes type uses it, but an unknown field may.
    Fixed32,
}

impl<'a> Payload<'a> {
    pub(super) fn varint(self) -> Result<u64, DecodeError> {
        if let Self::Varint(number) = self { Ok(number) } else { Err(WRONG_TYPE) }
    }

    pub(super) fn double(self) -> Result<f64, DecodeError> {
        if let Self::Fixed64(bytes) = self { Ok(f64::from_le_bytes(bytes)) } else { Err(WRONG_TYPE) }
    }

    pub(super) fn bytes(self) -> Result<&'a [u8], DecodeError> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(WRONG_TYPE) }
    }

    /// The last occurrences of the fields 1 to `N` of the message that this holds.
    pub(super) fn first_fields<const N: usize>(self) -> Result<[Option<Self>; N], DecodeError> {
        let mut found = [None; N];
        let mut reader = Reader(self.bytes()?);
        while let Some((number, payload)) = reader.field()? {
            if let Some(slot) = found.get_mut(number as usize - 1) {
                *slot = Some(payload);
            }
        }
        Ok(found)
    }
}

/// The unread part of a message.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    /// The next field's number, which is never 0, and its payload.
    pub(super) fn field(&mut self) -> Result<Option<(u32, Payload<'a>)>, DecodeError> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let number = u32::try_from(tag >> 3).ok().filter(|number| *number > 0);
        let number = number.ok_or(DecodeError::Protobuf("a field's number is out of range"))?;
        let payload = match tag as u8 & 7 {
            VARINT => Payload::Varint(self.varint()?),
            FIXED64 => Payload::Fixed64(self.take(8)?.try_into().map_err(|_| TRUNCATED)?),
            BYTES => Payload::Bytes(self.varint().and_then(|length| self.take(length))?),
            FIXED32 => self.take(4).map(|_| Payload::Fixed32)?,
            _ => return Err(DecodeError::Protobuf("a field has a wire type that is not supported")),
        };
        Ok(Some((number, payload)))
    }

    pub(super) fn varint(&mut self) -> Result<u64, DecodeError> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(TRUNCATED)?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(DecodeError::Protobuf("an integer is longer than 64 bits"))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], DecodeError> {
        usize::try_from(length).ok().and_then(|length| self.0.split_off(..length)).ok_or(TRUNCATED)
    }
}

/// Appends fields to a message.
pub(crate) trait Writer {
    fn varint(&mut self, value: u64);

    fn int(&mut self, number: u32, value: i64);

    fn double(&mut self, number: u32, value: f64);

    /// Starts a field whose `length` bytes the caller goes on to write.
    fn header(&mut self, number: u32, length: usize);

    fn bytes(&mut self, number: u32, bytes: &[u8]);

    /// Writes a field of whatever `content` appends.
    fn nested(&mut self, number: u32, content: impl FnOnce(&mut Self));
}

impl Writer for Vec<u8> {
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn int(&mut self, number: u32, value: i64) {
        self.varint(tag(number, VARINT));
        self.varint(value.cast_unsigned());
    }

    fn double(&mut self, number: u32, value: f64) {
        self.varint(tag(number, FIXED64));
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn header(&mut self, number: u32, length: usize) {
        self.varint(tag(number, BYTES));
        self.varint(length as u64);
    }

    fn bytes(&mut self, number: u32, bytes: &[u8]) {
        self.header(number, bytes.len());
        self.extend_from_slice(bytes);
    }

    /// Most messages are under 128 bytes, so one byte is kept for the length. Moving the longer ones to make room
    /// costs less than a pass to measure them all.
    fn nested(&mut self, number: u32, content: impl FnOnce(&mut Self)) {
        self.header(number, 0);
        let start = self.len();
        content(self);
        let end = self.len();
        let length = end - start;
        if length < 0x80 {
            self[start - 1] = length as u8;
        } else {
            self[start - 1] = length as u8 | 0x80;
            self.varint(length as u64 >> 7);
            let added = self.len() - end;
            self[start..].rotate_right(added);
        }
    }
}

/// The size of a field with a number below 16 that holds `length` bytes.
pub(super) fn field_size(length: usize) -> usize {
    let length_bits = (length | 1).ilog2() as usize + 1;
    1 + length_bits.div_ceil(7) + length
}

fn tag(number: u32, wire_type: u8) -> u64 {
    u64::from(number) << 3 | u64::from(wire_type)
}
