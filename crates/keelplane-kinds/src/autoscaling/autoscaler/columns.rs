//! What `kubectl get hpa` shows.

use keelplane_object::Value;

use super::metrics::source_of;
use crate::Column;

const METRICS_SHOWN: usize = 2;

/// `targets` is [`targets`], after any conversion that it needs.
pub(super) fn all(targets: fn(&Value) -> String) -> [Column; 7] {
    [
        Column::name(),
        Column::of("Reference", "The object that is scaled.", |autoscaler| {
            let target = autoscaler.at("spec.scaleTargetRef");
            format!("{}/{}", target["kind"].text(), target["name"].text())
        }),
        Column::of("Targets", "Each metric's last reading, and what it should be.", targets),
        Column::of("MinPods", "The fewest replicas.", |it| it.at("spec.minReplicas").int().to_string()),
        Column::of("MaxPods", "The most replicas.", |it| it.at("spec.maxReplicas").int()),
        Column::of("Replicas", "How many replicas there are.", |it| it.at("status.currentReplicas").int()),
        Column::age(),
    ]
}

/// Reads `v2`. Readings are matched to metrics by their position.
pub(super) fn targets(autoscaler: &Value) -> String {
    let (metrics, readings) = (autoscaler.at("spec.metrics").items(), autoscaler.at("status.currentMetrics"));
    let shown = metrics.iter().take(METRICS_SHOWN).enumerate().map(|(at, metric)| progress(metric, &readings[at]));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match metrics.len().saturating_sub(METRICS_SHOWN) {
        0 => shown,
        more => format!("{shown} + {more} more..."),
    }
}

fn progress(metric: &Value, reading: &Value) -> String {
    let Some(source) = source_of(metric) else { return "<unknown type>".into() };
    let (target, current) = (&metric[source]["target"], &reading[source]["current"]);
    let is_resource = metric[source].has("name");
    let measure = match (target.has("averageValue"), is_resource) {
        (true, _) => "averageValue",
        (false, true) => "averageUtilization",
        (false, false) => "value",
    };
    let [current, target] = [current, target].map(|amounts| match &amounts[measure] {
        Value::Null => "<unknown>".into(),
        Value::Int(percent) => format!("{percent}%"),
        quantity => quantity.text().to_owned(),
    });
    match source {
        _ if is_resource => format!("{}: {current}/{target}", metric[source]["name"].text()),
        "object" | "external" if measure == "averageValue" => format!("{current}/{target} (avg)"),
        _ => format!("{current}/{target}"),
    }
}
