//! What `kubectl get pods` shows.

use keelplane_object::{Meta, Text, Value, format_text, time::Time, value};

use crate::{
    Column,
    core::pod_spec::is_sidecar,
    pod::{self, by_name},
};

pub(super) fn all() -> [Column; 9] {
    [
        Column::name(),
        Column::of("Ready", "How many of its containers are ready.", ready),
        Column::of("Status", "The state that matters most, of the pod or a container.", |pod| Summary::of(pod).state),
        Column::new("Restarts", "string", "How often its containers have restarted, and when last.", restarts),
        Column::age(),
        Column::text_or("IP", "The pod's address.", "status.podIP", NONE).wide(),
        Column::text_or("Node", "The node that it is bound to.", "spec.nodeName", NONE).wide(),
        Column::text_or("Nominated Node", "Where room is being made for it.", "status.nominatedNodeName", NONE).wide(),
        Column::of("Readiness Gates", "How many of its extra conditions for readiness hold.", readiness_gates).wide(),
    ]
}

const NONE: &str = "<none>";

/// Lets a client tell the rows of pods that have ended.
pub(super) fn completion(pod: &Value) -> Option<Value> {
    let phase = pod["status"]["phase"].text();
    let message = if phase == "Succeeded" { "The pod has completed successfully." } else { "The pod failed." };
    pod::is_finished(pod).then(|| value!({"type": "Completed", "status": "True", "reason": phase, "message": message}))
}

fn ready(pod: &Value) -> Text {
    let spec = &pod["spec"];
    let sidecars = spec["initContainers"].items().iter().filter(|container| is_sidecar(container)).count();
    format_text!("{}/{}", Summary::of(pod).ready, spec["containers"].items().len() + sidecars)
}

fn restarts(pod: &Value, now: Time) -> Value {
    let counted = Summary::of(pod).counted;
    let count: i64 = counted.iter().map(|container| container["restartCount"].int()).sum();
    let ends = counted.iter().filter_map(|each| Time::parse(each.at("lastState.terminated.finishedAt").text()).ok());
    match ends.max().filter(|_| count != 0) {
        Some(last) => format_text!("{count} ({} ago)", last.age(now)).into(),
        None => format_text!("{count}").into(),
    }
}

fn readiness_gates(pod: &Value) -> Text {
    let gates = pod["spec"]["readinessGates"].items();
    let holds = |gate: &&Value| pod::condition(pod, gate["conditionType"].text())["status"] == "True";
    if gates.is_empty() { NONE.into() } else { format_text!("{}/{}", gates.iter().filter(holds).count(), gates.len()) }
}

/// A pod's status, boiled down.
struct Summary<'a> {
    state: Text,
    ready: usize,
    /// The statuses whose restarts are shown: those of init containers until they are done, and then the others'.
    counted: Vec<&'a Value>,
}

impl<'a> Summary<'a> {
    fn of(pod: &'a Value) -> Self {
        let status = &pod["status"];
        let state = match status["reason"].text() {
            _ if pod::condition(pod, "PodScheduled")["reason"] == "SchedulingGated" => "SchedulingGated",
            "" => status["phase"].text(),
            reason => reason,
        };
        let mut summary = Self { state: state.into(), ready: 0, counted: Vec::new() };
        let declared = by_name(&pod["spec"]["initContainers"]);
        let is_sidecar = |status: &Value| declared.get(status["name"].text()).is_some_and(|each| is_sidecar(each));
        if summary.read_init_containers(pod, is_sidecar) || pod::condition(pod, "Initialized")["status"] == "True" {
            summary.counted.retain(|status| is_sidecar(status));
            summary.read_containers(pod);
        }
        if pod.is_terminating() && status["reason"] == "NodeLost" {
            summary.state = "Unknown".into();
        } else if pod.is_terminating() && !pod::is_finished(pod) {
            summary.state = "Terminating".into();
        }
        summary
    }

    /// Stops at the first that holds the pod up, and says whether none does.
    fn read_init_containers(&mut self, pod: &'a Value, is_sidecar: impl Fn(&Value) -> bool) -> bool {
        for (done, container) in pod["status"]["initContainerStatuses"].items().iter().enumerate() {
            self.counted.push(container);
            let (end, wait) = (&container["state"]["terminated"], container.at("state.waiting.reason").text());
            if end["exitCode"].as_i64() == Some(0) {
                continue;
            }
            if is_sidecar(container) && container["started"].is_true() {
                self.ready += usize::from(container["ready"].is_true());
                continue;
            }
            self.state = match wait {
                _ if !end.is_null() => format_text!("Init:{}", cause_of(end)),
                "" | "PodInitializing" => format_text!("Init:{done}/{}", pod["spec"]["initContainers"].items().len()),
                reason => format_text!("Init:{reason}"),
            };
            return false;
        }
        true
    }

    /// The first container that waits or has ended speaks for the pod, but a completed one hides none that runs.
    fn read_containers(&mut self, pod: &'a Value) {
        let mut has_running = false;
        for container in pod["status"]["containerStatuses"].items().iter().rev() {
            self.counted.push(container);
            let (end, wait) = (&container["state"]["terminated"], container.at("state.waiting.reason").text());
            if !wait.is_empty() {
                self.state = wait.into();
            } else if !end.is_null() {
                self.state = cause_of(end);
            } else if container["ready"].is_true() && container["state"].has("running") {
                has_running = true;
                self.ready += 1;
            }
        }
        if self.state == "Completed" && has_running {
            self.state = if pod::is_ready(pod) { "Running" } else { "NotReady" }.into();
        }
    }
}

fn cause_of(end: &Value) -> Text {
    match (end["reason"].text(), end["signal"].int()) {
        ("", 0) => format_text!("ExitCode:{}", end["exitCode"].int()),
        ("", signal) => format_text!("Signal:{signal}"),
        (reason, _) => reason.into(),
    }
}
