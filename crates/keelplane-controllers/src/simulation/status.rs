//! The status of a simulated pod at a given time.
//!
//! It follows from the pod's annotations and its `startTime` alone, so working it out again changes nothing.

use std::{net::Ipv4Addr, time::Duration};

use keelplane_kinds::pod;
use keelplane_object::{
    Meta, Value,
    time::{GoDuration, Time},
    value,
};

use crate::view::time;

const START_AFTER: &str = "keelplane.io/start-after";
const READY: &str = "keelplane.io/ready";
const RUN_FOR: &str = "keelplane.io/run-for";
const EXIT_CODE: &str = "keelplane.io/exit-code";

/// What a shell reports of a process that SIGTERM ended.
const TERMINATED: u8 = 143;
/// A kubelet's pauses before it restarts a container, in seconds. The last one repeats.
const BACK_OFFS: [u64; 6] = [10, 20, 40, 80, 160, 300];

#[derive(Clone, Copy)]
pub(super) struct Addresses {
    pub node: Ipv4Addr,
    /// `None` if the node has none left.
    pub pod: Option<Ipv4Addr>,
}

pub(super) struct Report {
    pub status: Value,
    /// When it will be another.
    pub due: Option<Time>,
}

/// What a pod's containers are to do.
struct Script {
    start_after: Duration,
    is_ready: bool,
    /// How long they run, and their exit code. With `None` they run for ever.
    end: Option<(Duration, u8)>,
}

#[derive(Clone, Copy)]
enum Stage {
    Starting,
    Running,
    Crashing { code: u8, restarts: usize },
    Ended { code: u8, at: Time },
}

/// The error names an annotation that cannot be read.
pub(super) fn report(pod: &Value, addresses: Addresses, now: Time) -> Result<Report, String> {
    if pod::is_finished(pod) {
        return Ok(Report { status: pod["status"].clone(), due: None });
    }
    let accepted = time(&pod["status"]["startTime"]).unwrap_or(now);
    let address = if pod["spec"]["hostNetwork"].is_true() { Some(addresses.node) } else { addresses.pod };
    let (stage, started, is_ready, due) = if pod.is_terminating() {
        (Stage::Ended { code: TERMINATED, at: now }, accepted, false, None)
    } else {
        let script = Script::of(pod)?;
        let started = accepted + script.start_after;
        let (stage, due) = if address.is_some() { script.stage(pod, started, now) } else { (Stage::Starting, None) };
        (stage, started, script.is_ready && matches!(stage, Stage::Running), due)
    };

    let mut reported = value!({"status": &pod["status"]});
    for (name, holds) in conditions(pod, stage, is_ready) {
        let mut condition =
            value!({"type": name, "status": if holds { "True" } else { "False" }, "lastProbeTime": null});
        condition.set("reason", (!holds && name.ends_with("Ready")).then(|| stage.why_unready()));
        pod::set_condition(&mut reported, condition, now);
    }
    let mut status = reported.take("status");
    status.set("phase", stage.phase());
    status.set("startTime", accepted.to_rfc3339());
    status.set("observedGeneration", pod.generation());
    let own = address.filter(|_| !matches!(stage, Stage::Starting));
    for (one, all, address) in [("hostIP", "hostIPs", Some(addresses.node)), ("podIP", "podIPs", own)] {
        status.set(one, address.map(|address| address.to_string()));
        status.set(all, address.map(|address| value!([{"ip": address.to_string()}])));
    }
    for (listed, reported) in [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")] {
        let statuses = pod["spec"][listed].items().iter().map(|container| {
            let runs_once = listed == "initContainers" && container["restartPolicy"] != "Always";
            match stage {
                Stage::Starting => container_status(container, stage, started, false),
                _ if runs_once => container_status(container, Stage::Ended { code: 0, at: started }, started, true),
                _ => container_status(container, stage, started, is_ready),
            }
        });
        status.set(reported, Some(statuses.collect::<Value>()).filter(|statuses| !statuses.is_empty()));
    }
    Ok(Report { status, due })
}

impl Script {
    fn of(pod: &Value) -> Result<Self, String> {
        let duration = |text: &str| GoDuration::parse(text).ok()?.to_std();
        let run_for = read(pod, RUN_FOR, "a duration such as 30s", duration)?;
        let code = read(pod, EXIT_CODE, "a number from 0 to 255", |text| text.parse().ok())?;
        let ends = run_for.is_some() || code.is_some() || pod.controller().is_some_and(|owner| owner["kind"] == "Job");
        Ok(Self {
            start_after: read(pod, START_AFTER, "a duration such as 30s", duration)?.unwrap_or_default(),
            is_ready: read(pod, READY, "true or false", |text| text.parse().ok())?.unwrap_or(true),
            end: ends.then(|| (run_for.unwrap_or_default(), code.unwrap_or(0))),
        })
    }

    /// Where the pod has come to, and when it goes further.
    fn stage(&self, pod: &Value, started: Time, now: Time) -> (Stage, Option<Time>) {
        let (end, code) = match self.end {
            _ if now < started => return (Stage::Starting, Some(started)),
            None => return (Stage::Running, None),
            Some((run_for, code)) => (started + run_for, code),
        };
        // However short its run, a pod is seen running before it ends.
        if now < end || pod["status"]["phase"] != "Running" {
            return (Stage::Running, Some(end));
        }
        match (pod["spec"]["restartPolicy"].text(), code) {
            ("Never", _) | ("OnFailure", 0) => (Stage::Ended { code, at: end }, None),
            _ => {
                let (restarts, next) = restarts_since(end, now);
                (Stage::Crashing { code, restarts }, Some(next))
            }
        }
    }
}

fn read<T>(pod: &Value, name: &str, form: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
    let read = |text| parse(text).ok_or_else(|| format!("the annotation {name} must be {form}, not {text:.64?}"));
    pod.annotation(name).map(read).transpose()
}

/// How often a container that first ended at `end` has been restarted, and when it next will be.
fn restarts_since(end: Time, now: Time) -> (usize, Time) {
    let mut next = end;
    for (restarts, pause) in BACK_OFFS.map(Duration::from_secs).into_iter().enumerate() {
        next = next + pause;
        if now < next {
            return (restarts, next);
        }
    }
    let longest = BACK_OFFS[BACK_OFFS.len() - 1];
    let more = now.since(next).as_secs() / longest;
    (BACK_OFFS.len() + more as usize, next + Duration::from_secs((more + 1) * longest))
}

impl Stage {
    fn phase(self) -> &'static str {
        match self {
            Self::Starting => "Pending",
            Self::Running | Self::Crashing { .. } => "Running",
            Self::Ended { code: 0, .. } => "Succeeded",
            Self::Ended { .. } => "Failed",
        }
    }

    fn why_unready(self) -> &'static str {
        match self {
            Self::Running => "ReadinessChecksFailed",
            Self::Starting | Self::Crashing { .. } => "ContainersNotReady",
            Self::Ended { code: 0, .. } => "PodCompleted",
            Self::Ended { .. } => "PodFailed",
        }
    }
}

fn conditions(pod: &Value, stage: Stage, is_ready: bool) -> [(&'static str, bool); 5] {
    let is_open = |gate: &Value| pod::condition(pod, gate["conditionType"].text())["status"] == "True";
    [
        ("PodScheduled", true),
        ("PodReadyToStartContainers", stage.phase() == "Running"),
        ("Initialized", !matches!(stage, Stage::Starting) || pod["spec"]["initContainers"].is_empty()),
        ("ContainersReady", is_ready),
        ("Ready", is_ready && pod["spec"]["readinessGates"].items().iter().all(is_open)),
    ]
}

fn container_status(container: &Value, stage: Stage, started: Time, is_ready: bool) -> Value {
    let terminated = |code: u8, at: Time| {
        let reason = if code == 0 { "Completed" } else { "Error" };
        let (from, to) = (started.to_rfc3339(), at.to_rfc3339());
        value!({"terminated": {"exitCode": i64::from(code), "reason": reason, "startedAt": from, "finishedAt": to}})
    };
    let waiting = |reason: &str| value!({"waiting": {"reason": reason}});
    let (state, last_state, restarts) = match stage {
        Stage::Starting => (waiting("ContainerCreating"), value!({}), 0),
        Stage::Running => (value!({"running": {"startedAt": started.to_rfc3339()}}), value!({}), 0),
        Stage::Crashing { code, restarts } => (waiting("CrashLoopBackOff"), terminated(code, started), restarts),
        Stage::Ended { code, at } => (terminated(code, at), value!({}), 0),
    };
    value!({
        "name": &container["name"],
        "image": &container["image"],
        "imageID": "",
        "ready": is_ready,
        "started": matches!(stage, Stage::Running),
        "restartCount": restarts,
        "state": state,
        "lastState": last_state,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The phase, readiness and restarts of a pod that is visited at each of these seconds.
    fn life(annotations: Value, policy: &str, seconds: &[i64]) -> Vec<String> {
        let spec = value!({"restartPolicy": policy, "containers": [{"name": "main", "image": "app"}]});
        let mut pod = value!({"metadata": {"annotations": annotations}, "spec": spec});
        let addresses = Addresses { node: Ipv4Addr::new(250, 0, 1, 1), pod: Some(Ipv4Addr::new(250, 0, 1, 2)) };
        let visit = |&second: &i64| {
            pod.set("status", report(&pod, addresses, Time::from_unix(second, 0)).unwrap().status);
            let restarts = &pod["status"]["containerStatuses"].items()[0]["restartCount"];
            format!("{} {} {restarts}", pod["status"]["phase"].text(), pod::is_ready(&pod))
        };
        seconds.iter().map(visit).collect()
    }

    #[test]
    fn annotations_delay_end_and_crash_a_pod() {
        let slow = value!({"keelplane.io/start-after": "1m", "keelplane.io/run-for": "10s"});
        let expected = ["Pending false 0", "Pending false 0", "Running true 0", "Succeeded false 0"];
        assert_eq!(life(slow, "OnFailure", &[0, 59, 69, 70]), expected);

        let failing = value!({"keelplane.io/exit-code": "2"});
        assert_eq!(life(failing.clone(), "Never", &[0, 0]), ["Running true 0", "Failed false 0"]);
        let expected = ["Running true 0", "Running false 0", "Running false 2", "Running false 7"];
        assert_eq!(life(failing, "Always", &[0, 9, 30, 910]), expected);
    }
}
