//! ConfigMap: settings as keys and values.

use keelplane_object::check::Field;

use super::config_data;
use crate::{Column, Kind, Strategy};

pub(crate) fn kind() -> Kind {
    Kind::namespaced("v1", "ConfigMap", "configmaps").short_names(&["cm"]).strategy(ConfigMap).columns([
        Column::name(),
        Column::of("Data", "How many keys it holds, text and binary.", |config_map| {
            config_map["data"].entries().len() + config_map["binaryData"].entries().len()
        }),
        Column::age(),
    ])
}

struct ConfigMap;

impl Strategy for ConfigMap {
    fn validate(&self, config_map: Field) {
        let (text, binary) = (config_map.field("data"), config_map.field("binaryData"));
        config_data::validate_keys(text);
        config_data::validate_keys(binary);
        for (key, _) in binary.entries() {
            text.key(key).optional().holding(&key.into()).invalid("duplicate of key present in binaryData");
        }

        let text_size: usize = text.value().entries().map(|(_, value)| value.text().len()).sum();
        // The limit spans two fields, and Kubernetes reports it at the path `[]`.
        config_map.key("").max_total_bytes(text_size + config_data::decoded_size(binary), config_data::MAX_BYTES);
        config_data::validate_immutability(config_map, &["data", "binaryData"]);
    }
}
