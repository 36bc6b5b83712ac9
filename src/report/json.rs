//! Builds JSON text for the nested values of a record.

pub fn write_to_string(capacity: usize, write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut json = Vec::with_capacity(capacity);
    write(&mut json);
    String::from_utf8(json).expect("JSON output must be valid UTF-8")
}

pub fn write_array<T>(items: &[T], write: impl Fn(&T, &mut Vec<u8>), output: &mut Vec<u8>) {
    output.push(b'[');
    for (index, item) in items.iter().enumerate() {
        output.extend((index > 0).then_some(b','));
        write(item, output);
    }
    output.push(b']');
}
