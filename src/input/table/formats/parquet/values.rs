//! Converts Parquet values to cell text.

use std::borrow::Cow;

use parquet::basic::LogicalType;
use parquet::file::metadata::FileMetaData;
use parquet::record::Field;
use parquet::schema::types::Type;
use serde_json::Value;
use uuid::Uuid;

use crate::base::decode;
use crate::song::FieldKind;

/// Converts the values of one column.
pub struct ColumnDecoder {
    /// The Hugging Face `ClassLabel` names, by class index.
    class_names: Vec<String>,
    is_uuid: bool,
}

/// Returns the `features` metadata that Hugging Face `datasets` writes, or null if there is none.
pub fn read_hugging_face_features(file: &FileMetaData) -> Value {
    let entry = file.key_value_metadata().and_then(|entries| entries.iter().find(|entry| entry.key == "huggingface"));
    let json = entry.and_then(|entry| serde_json::from_str::<Value>(entry.value.as_ref()?).ok());
    json.map_or(Value::Null, |json| json["info"]["features"].clone())
}

impl ColumnDecoder {
    pub fn from_column(column: &Type, features: &Value) -> Self {
        let feature = &features[column.name()];
        // A list-of-labels feature nests its `names` one level deeper.
        let names = [feature, &feature["feature"], &feature[0]].into_iter().find_map(|class| class["names"].as_array());
        let class_names =
            names.into_iter().flatten().map(|name| name.as_str().unwrap_or_default().to_owned()).collect();
        Self { class_names, is_uuid: column.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid) }
    }

    pub fn decode_cell<'a>(&self, field: &'a Field) -> (FieldKind, Cow<'a, str>) {
        match field {
            Field::Str(text) => return (FieldKind::Text, text.into()),
            // A conversion to a JSON number would round a long id.
            Field::Decimal(_) => return (FieldKind::Json, format_scalar(field).into()),
            _ => {}
        }
        match self.convert_to_json(field) {
            Value::Null => (FieldKind::Null, "".into()),
            Value::String(text) => (FieldKind::Text, text.into()),
            other => (FieldKind::Json, other.to_string().into()),
        }
    }

    fn convert_to_json(&self, field: &Field) -> Value {
        match field {
            Field::Null => Value::Null,
            Field::Str(text) => text.as_str().into(),
            Field::Bytes(bytes) if self.is_uuid => {
                Uuid::from_slice(bytes.data()).ok().map(|uuid| uuid.to_string()).into()
            }
            Field::Bytes(bytes) => decode::decode_utf8(bytes.data()).into(),
            Field::Int(number) => self.resolve_class_label(i64::from(*number)),
            Field::Long(number) => self.resolve_class_label(*number),
            // Convert through the shortest decimal representation, so that the `f32` 0.1 stays 0.1.
            Field::Float(number) => number.to_string().parse::<f64>().map_or(Value::Null, Value::from),
            Field::Double(number) => (*number).into(),
            Field::Group(row) => {
                row.get_column_iter().map(|(name, field)| (name.clone(), self.convert_to_json(field))).collect()
            }
            Field::ListInternal(list) => list.elements().iter().map(|field| self.convert_to_json(field)).collect(),
            Field::MapInternal(map) => map
                .entries()
                .iter()
                .map(|(key, field)| (self.decode_cell(key).1.into_owned(), self.convert_to_json(field)))
                .collect(),
            // Booleans and the other numbers print as JSON; dates become text.
            _ => {
                let text = format_scalar(field);
                serde_json::from_str(&text).unwrap_or(Value::String(text))
            }
        }
    }

    /// Maps a class index to its name if the column has class names. The index -1 (unlabelled) becomes null.
    fn resolve_class_label(&self, number: i64) -> Value {
        if self.class_names.is_empty() {
            return number.into();
        }
        usize::try_from(number).ok().and_then(|class| self.class_names.get(class)).map(String::as_str).into()
    }
}

/// The library ends a decimal of scale 0 with a point.
fn format_scalar(field: &Field) -> String {
    field.to_string().trim_suffix(".").to_owned()
}
