//! HorizontalPodAutoscaler in `autoscaling/v1`, which has fields only for the use of CPU.
//!
//! All else travels in [`annotations`], so that a client of this version loses nothing when it writes an object back.
//! Every rule is that of `v2`, applied to the converted object, and errors name the fields of `v2`.

use std::sync::Arc;

use keelplane_object::{Value, check::Field, time::Time, value};

use super::{
    Autoscaler, DEFAULT_CPU_PERCENT, Status,
    annotations::{self, BEHAVIOR, CONDITIONS, CURRENT_METRICS, METRICS},
    columns, drop_disabled, in_version, metrics,
};
use crate::{Conversion, Kind, Strategy};

const TARGET_CPU: &str = "targetCPUUtilizationPercentage";
const CURRENT_CPU: &str = "currentCPUUtilizationPercentage";

pub(crate) fn kind(stored: Arc<Kind>) -> Kind {
    let to_stored = |autoscaler: &mut Value| {
        to_v2(autoscaler);
        drop_disabled(autoscaler);
        Autoscaler.default(autoscaler);
    };
    in_version("autoscaling/v1")
        .strategy(Spec)
        .status(Observed)
        .columns(columns::all(|autoscaler| columns::targets(&as_v2(autoscaler))))
        .stored_as(Conversion { stored, to_stored, from_stored: from_v2 })
}

struct Spec;

impl Strategy for Spec {
    fn default(&self, autoscaler: &mut Value) {
        autoscaler.object_mut("spec").set_default("minReplicas", 1);
        to_v2(autoscaler);
        from_v2(autoscaler);
    }

    fn prepare_create(&self, autoscaler: &mut Value) {
        annotations::copy(&[CONDITIONS, CURRENT_METRICS], Value::NULL, autoscaler);
    }

    fn prepare_update(&self, autoscaler: &mut Value, old: &Value, _now: Time) {
        annotations::copy(&[CONDITIONS, CURRENT_METRICS], old, autoscaler);
    }

    fn validate(&self, autoscaler: Field) {
        Autoscaler.validate(autoscaler.holding(&as_v2(autoscaler.value())));
    }
}

struct Observed;

impl Strategy for Observed {
    fn prepare_update(&self, autoscaler: &mut Value, old: &Value, _now: Time) {
        annotations::copy(&[BEHAVIOR, METRICS], old, autoscaler);
        // The defaults repeat a lone reading of the CPU in the annotation, which gives it an average that nobody sent.
        if !CURRENT_METRICS.is_on(old) {
            let readings = CURRENT_METRICS.take(autoscaler);
            let repeated = autoscaler["status"][CURRENT_CPU].as_i64().map(|percent| cpu_reading(percent, Some("0")));
            if repeated.as_ref() != Some(&readings) {
                CURRENT_METRICS.put(autoscaler, &readings);
            }
        }
    }

    fn validate(&self, autoscaler: Field) {
        Status.validate(autoscaler);
    }
}

fn as_v2(autoscaler: &Value) -> Value {
    let mut converted = autoscaler.clone();
    to_v2(&mut converted);
    converted
}

fn to_v2(autoscaler: &mut Value) {
    let [metrics, behavior, readings, conditions] =
        [METRICS, BEHAVIOR, CURRENT_METRICS, CONDITIONS].map(|annotation| annotation.take(autoscaler));

    let spec = autoscaler.object_mut("spec");
    let percent = spec.take(TARGET_CPU).as_i64().or(metrics.is_empty().then_some(DEFAULT_CPU_PERCENT));
    spec.set("metrics", metrics.items().iter().cloned().chain(percent.map(metrics::cpu)).collect::<Value>());
    spec.set("behavior", behavior);

    let status = autoscaler.object_mut("status");
    let cpu = status.take(CURRENT_CPU).as_i64().map(|percent| cpu_reading(percent, None));
    status.set("currentMetrics", if readings.is_null() { cpu.into() } else { readings });
    status.set("conditions", conditions);
}

fn from_v2(autoscaler: &mut Value) {
    let spec = autoscaler.object_mut("spec");
    let (metrics, behavior) = (spec.take("metrics"), spec.take("behavior"));
    spec.set(TARGET_CPU, metrics.items().iter().find_map(|metric| cpu_percent(metric, "target")));
    let others = metrics.items().iter().filter(|metric| cpu_percent(metric, "target").is_none()).cloned().collect();

    let status = autoscaler.object_mut("status");
    let (readings, conditions) = (status.take("currentMetrics"), status.take("conditions"));
    status.set(CURRENT_CPU, readings.items().iter().rev().find_map(|reading| cpu_percent(reading, "current")));

    METRICS.put(autoscaler, &others);
    BEHAVIOR.put(autoscaler, &behavior);
    CURRENT_METRICS.put(autoscaler, &readings);
    CONDITIONS.put(autoscaler, &conditions);
}

/// The `currentMetrics` of an autoscaler that reads only the CPU.
fn cpu_reading(percent: i64, average: Option<&str>) -> Value {
    let mut current = value!({"averageUtilization": percent});
    current.set("averageValue", average);
    value!([{"type": "Resource", "resource": {"name": "cpu", "current": current}}])
}

fn cpu_percent(metric: &Value, amounts: &str) -> Option<i64> {
    let is_cpu = metric["type"] == "Resource" && metric.at("resource.name") == "cpu";
    metric["resource"][amounts]["averageUtilization"].as_i64().filter(|_| is_cpu)
}
