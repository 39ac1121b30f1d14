//! The `kubernetes` Service, which leads to the server itself, and the ServiceCIDR that its address is from.

use futures_util::future::{try_join, try_join_all};
use keelplane_object::{Meta, Value, ip::Family, value};
use keelplane_store::Expect;

use super::{Claim, Network, key_of};
use crate::{Api, Request, Result, WriteOptions, verbs::unless_overtaken};

/// The name of each of these objects.
pub const OWN_NAME: &str = "kubernetes";

impl Api {
    /// Stores those of the objects that are missing, all at once.
    pub async fn restore_own_service(&self) -> Result<()> {
        let objects = self.own_objects()?;
        try_join_all(objects.iter().map(|(request, object)| self.restore(request, object))).await.map(drop)
    }

    /// Also brings the objects of an earlier start up to date with this one's settings.
    pub(crate) async fn publish_own_service(&self) -> Result<()> {
        let publish = async |(request, wanted): &(Request, Value)| match request.resource.objects.get(&request.key()) {
            Some(record) => self.refresh(request, request.resource.open(&record).await?, wanted).await,
            None => self.restore(request, wanted).await,
        };
        try_join_all(self.own_objects()?.iter().map(publish)).await.map(drop)
    }

    fn own_objects(&self) -> Result<Vec<(Request, Value)>> {
        let network = self.network();
        let mut all = vec![
            ("networking.k8s.io", "servicecidrs", "", service_cidr(network, &self.clock().now().to_rfc3339())),
            ("", "services", "default", service(network)),
        ];
        // Endpoints may not hold such an address.
        if !network.advertised.ip().is_loopback() && !network.advertised.ip().is_unspecified() {
            all.push(("", "endpoints", "default", endpoints(network)));
            all.push(("discovery.k8s.io", "endpointslices", "default", endpoint_slice(network)));
        }
        let address = |(group, plural, namespace, mut object): (_, _, _, Value)| {
            object.metadata_mut().set("name", OWN_NAME);
            object.metadata_mut().set("namespace", namespace);
            Ok((self.own_request(group, "v1", plural)?.for_object(namespace, OWN_NAME), object))
        };
        all.into_iter().map(address).collect()
    }

    /// No create would do: at the first start, the namespace and the range are stored in the same batch.
    async fn restore(&self, request: &Request, object: &Value) -> Result<()> {
        if request.resource.objects.get(&request.key()).is_some() {
            return Ok(());
        }
        let (record, holder) = (self.own_record(request, object.clone()).await?, key_of(object));
        let claims = try_join_all(Claim::held_by(object).into_iter().map(|claim| claim.take(self, &holder)));
        let stored = async { unless_overtaken(request.resource.objects.put(record, Expect::Absent).await) };
        try_join(claims, stored).await.map(drop)
    }

    async fn refresh(&self, request: &Request, stored: Value, wanted: &Value) -> Result<()> {
        if !wanted.at("spec.cidrs").items().starts_with(stored.at("spec.cidrs").items()) {
            let kept = stored.at("spec.cidrs");
            tracing::warn!("Services stay in {kept}: to use the new range, delete the ServiceCIDR {OWN_NAME}");
            return Ok(());
        }
        if stored["addressType"] != wanted["addressType"] {
            // It is immutable, so the slice is made anew.
            self.delete(request, &Default::default()).await?;
            return self.restore(request, wanted).await;
        }
        let mut object = stored.clone();
        for path in ["spec.cidrs", "spec.ports", "subsets", "endpoints", "ports"] {
            if let Some(value) = object.at_mut(path) {
                *value = wanted.at(path).clone();
            }
        }
        if object != stored {
            self.update(request, object, &WriteOptions::by(WriteOptions::SERVER)).await?;
        }
        Ok(())
    }
}

fn service_cidr(network: &Network, now: &str) -> Value {
    let message = "Kubernetes default Service CIDR is ready";
    value!({
        "spec": {"cidrs": Value::from_iter(network.service_ranges.iter().map(|range| range.to_string()))},
        "status": {"conditions": [{"type": "Ready", "status": "True", "message": message, "lastTransitionTime": now}]},
    })
}

fn service(network: &Network) -> Value {
    let address = network.own_address();
    value!({
        "metadata": {"labels": {"component": "apiserver", "provider": "kubernetes"}},
        "spec": {
            "clusterIP": address.to_string(),
            "clusterIPs": [address.to_string()],
            "ipFamilies": [Family::of(address).name()],
            "ipFamilyPolicy": "SingleStack",
            "ports": [{"name": "https", "port": 443, "protocol": "TCP", "targetPort": network.advertised.port()}],
        },
    })
}

fn endpoints(network: &Network) -> Value {
    value!({
        "metadata": {"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}},
        "subsets": [{"addresses": [{"ip": network.advertised.ip().to_string()}], "ports": ports(network)}],
    })
}

fn endpoint_slice(network: &Network) -> Value {
    let address = network.advertised.ip();
    value!({
        "metadata": {"labels": {"kubernetes.io/service-name": OWN_NAME}},
        "addressType": Family::of(address).name(),
        "endpoints": [{"addresses": [address.to_string()], "conditions": {"ready": true}}],
        "ports": ports(network),
    })
}

fn ports(network: &Network) -> Value {
    value!([{"name": "https", "port": network.advertised.port(), "protocol": "TCP"}])
}
