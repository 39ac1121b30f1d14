//! Who a request is taken to come from.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use keelplane::{ControlPlane, ProxyHeaders};
use keelplane_object::value;
use rcgen::{
    BasicConstraints, CertificateParams, CustomExtension, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose, NameConstraints, PublicKeyData, SigningKey, date_time_ymd,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{CONFIGMAPS, Call, Client, Identity, Plane, eventually, file};

/// The name in the refusal of a user who has no rights, or else "masters" or "401".
async fn who(call: Call<'_>) -> String {
    let answer = call.await;
    match answer.code {
        200 => "masters".to_owned(),
        403 => answer.expect(403)["message"].text().split('"').nth(1).unwrap().to_owned(),
        code => code.to_string(),
    }
}

/// A certificate and its key, able to sign others whether or not it is entitled to.
struct Holder {
    chain: String,
    key: String,
    issuer: Issuer<'static, KeyPair>,
}

type Edit = fn(&mut CertificateParams);

const PLAIN: Edit = |_| {};
const CA: Edit = |params| params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);

impl Holder {
    fn new(name: &str, parent: Option<&Holder>, edits: &[Edit]) -> Self {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, name);
        edits.iter().for_each(|edit| edit(&mut params));
        let chain = match parent {
            Some(parent) => params.signed_by(&key, &parent.issuer).unwrap().pem() + &parent.chain,
            None => params.self_signed(&key).unwrap().pem(),
        };
        Self { chain, key: key.serialize_pem(), issuer: Issuer::new(params, key) }
    }

    fn client(&self, plane: &Plane) -> Client {
        plane.with_identity(Identity::from_pem(&self.chain, &self.key))
    }
}

async fn trusting(pem: &str) -> Plane {
    let bundle = file(pem);
    Plane::start_with(ControlPlane::builder().client_ca_file(bundle.path())).await
}

#[tokio::test]
async fn the_authorization_header_reads_as_in_kubernetes() {
    let plane = Plane::start().await;
    let client = plane.anonymous();
    for (header, user) in [
        ("Bearer admin", "masters"),
        ("bEARER alice", "alice"),
        ("Bearer alice and more", "alice"),
        ("Bearer  alice", "system:anonymous"),
        ("Bearer", "system:anonymous"),
        ("Basic YWRtaW46YWRtaW4=", "system:anonymous"),
        ("Bearer Admin", "401"),
    ] {
        assert_eq!(who(client.get(CONFIGMAPS).header("authorization", header)).await, user, "{header}");
    }
}

#[tokio::test]
async fn a_bad_token_is_refused_even_where_none_is_needed() {
    let plane = Plane::start().await;
    assert_eq!(plane.anonymous().get("/version").await.code, 200);
    let status = plane.get("/version").user("guess").await.expect(401);
    assert_eq!([status["kind"].text(), status["message"].text()], ["Status", "Unauthorized"]);
}

#[tokio::test]
async fn anonymous_requests_can_be_turned_off() {
    let plane = Plane::start_with(ControlPlane::builder().anonymous_auth(false)).await;
    plane.anonymous().get("/healthz").await.expect(401);
    plane.get(CONFIGMAPS).await.expect(200);
}

#[tokio::test]
async fn impersonation_needs_a_right_to_each_part() {
    let plane = Plane::start().await;
    let as_erin = |user| plane.get(CONFIGMAPS).user(user).header("impersonate-user", "erin");
    assert_eq!(who(as_erin("admin")).await, "erin");
    assert_eq!(who(as_erin("admin").header("impersonate-group", "system:masters")).await, "masters");
    assert_eq!(who(plane.get(CONFIGMAPS).header("impersonate-group", "red")).await, "400");

    let refused = async |call: Call| call.await.expect(403)["details"]["kind"].text().to_owned();
    assert_eq!(refused(as_erin("alice")).await, "users");
    let rule = value!({"verbs": ["impersonate"], "apiGroups": [""], "resources": ["users"], "resourceNames": ["erin"]});
    plane.grant("", "as-erin", [rule]).await;
    assert_eq!(refused(as_erin("alice")).await, "configmaps");
    for (header, resource) in [("group", "groups"), ("uid", "uids"), ("extra-team", "userextras")] {
        assert_eq!(
            refused(as_erin("alice").header(&format!("impersonate-{header}"), "system:masters")).await,
            resource
        );
    }
    let account = plane.get(CONFIGMAPS).user("alice").header("impersonate-user", "system:serviceaccount:default:erin");
    assert_eq!(refused(account).await, "serviceaccounts");
}

#[tokio::test]
async fn only_a_trusted_proxy_may_name_a_user() {
    let ca = Holder::new("proxies", None, &[CA]);
    let [allowed_names, username, group] = ["gate", "X-User", "X-Group"].map(|each| vec![each.to_owned()]);
    let (bundle, headers) = (file(&ca.chain), ProxyHeaders { allowed_names, username, group, ..Default::default() });
    let plane = Plane::start_with(ControlPlane::builder().front_proxy(bundle.path(), headers)).await;
    let gate = Holder::new("gate", Some(&ca), &[]).client(&plane);
    assert_eq!(who(gate.get(CONFIGMAPS).header("x-user", "dana")).await, "dana");
    assert_eq!(who(gate.get(CONFIGMAPS)).await, "401");
    for (client, user) in [
        (gate, "masters"),
        (Holder::new("other", Some(&ca), &[]).client(&plane), "401"),
        (Holder::new("gate", None, &[]).client(&plane), "401"),
        (plane.anonymous(), "system:anonymous"),
    ] {
        assert_eq!(
            who(client.get(CONFIGMAPS).header("x-user", "dana").header("x-group", "system:masters")).await,
            user
        );
    }
}

#[tokio::test]
async fn a_websocket_may_offer_its_token_as_a_subprotocol() {
    let plane = Plane::start().await;
    let client = plane.anonymous();
    let offer = |token| format!("base64url.bearer.authorization.k8s.io.{}", BASE64_URL_SAFE_NO_PAD.encode(token));
    for (protocols, code) in [
        (format!("{}, binary.k8s.io", offer("admin")), 101),
        (format!("{}, binary.k8s.io", offer("alice")), 403),
        (format!("{}, binary.k8s.io", offer("guess")), 401),
        (format!("{0}, {0}, binary.k8s.io", offer("admin")), 401),
        (offer("admin"), 401),
    ] {
        let call = client.get(&format!("{CONFIGMAPS}?watch=1")).http1().header("sec-websocket-protocol", &protocols);
        let call = call.header("connection", "Upgrade").header("upgrade", "websocket");
        let call = call.header("sec-websocket-version", "13");
        let response = call.header("sec-websocket-key", &BASE64_STANDARD.encode([0; 16])).send().await;
        assert_eq!(response.status(), code, "{protocols}");
        assert!(!format!("{:?}", response.headers()).contains("bearer"), "the token was echoed");
    }
}

#[tokio::test]
async fn a_kubeconfig_opens_its_own_plane_and_no_other() {
    let (plane, other) = (Plane::start().await, Plane::start().await);
    let admin = Client::from_kubeconfig(plane.control.kubeconfig());
    assert_eq!(who(admin.get(CONFIGMAPS)).await, "masters");
    assert_eq!(who(admin.with_tls12().get(CONFIGMAPS).http1()).await, "masters");
    assert_eq!(who(other.with_identity(admin.identity.unwrap()).get(CONFIGMAPS)).await, "401");
}

#[tokio::test]
async fn a_client_certificate_is_judged_by_what_it_says() {
    let root = Holder::new("root", None, &[CA]);
    let plane = trusting(&format!("\u{feff}{}", root.chain.replace('\n', "\r\n"))).await;
    let cases: [(Edit, &str); 9] = [
        (PLAIN, "carol"),
        (CA, "carol"),
        (|it| it.distinguished_name.push(DnType::OrganizationName, "system:masters"), "masters"),
        (|it| it.distinguished_name.push(DnType::CommonName, ""), "system:anonymous"),
        (|it| it.extended_key_usages.push(ExtendedKeyUsagePurpose::Any), "carol"),
        (|it| it.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth), "401"),
        (|it| it.not_after = date_time_ymd(2000, 1, 1), "401"),
        (|it| it.not_before = date_time_ymd(4000, 1, 1), "401"),
        (add_unknown_critical_extension, "401"),
    ];
    for (case, (edit, user)) in cases.into_iter().enumerate() {
        let client = Holder::new("carol", Some(&root), &[edit]).client(&plane);
        assert_eq!(who(client.get(CONFIGMAPS)).await, user, "case {case}");
    }
}

fn add_unknown_critical_extension(params: &mut CertificateParams) {
    let mut extension = CustomExtension::from_oid_content(&[1, 2, 3, 4], vec![5, 0]);
    extension.set_criticality(true);
    params.custom_extensions.push(extension);
}

fn constrain_names(params: &mut CertificateParams) {
    let permitted_subtrees = vec![GeneralSubtree::DirectoryName(params.distinguished_name.clone())];
    params.name_constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
}

#[tokio::test]
async fn every_issuer_in_a_chain_must_be_entitled_to_sign() {
    let cases: [(&[Edit], &[Edit], &str); 11] = [
        (&[CA], &[CA], "carol"),
        (&[CA], &[PLAIN], "401"),
        (&[CA], &[|it| it.is_ca = IsCa::ExplicitNoCa], "401"),
        (&[CA], &[CA, |it| it.key_usages.push(KeyUsagePurpose::DigitalSignature)], "401"),
        (&[CA], &[CA, |it| it.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth)], "401"),
        (&[CA], &[CA, |it| it.not_after = date_time_ymd(2000, 1, 1)], "401"),
        (&[CA], &[CA, constrain_names], "401"),
        (&[CA, |it| it.not_after = date_time_ymd(2000, 1, 1)], &[CA], "401"),
        (&[|it| it.is_ca = IsCa::ExplicitNoCa], &[CA], "401"),
        (&[|it| it.is_ca = IsCa::Ca(BasicConstraints::Constrained(0))], &[CA], "401"),
        (&[|it| it.is_ca = IsCa::Ca(BasicConstraints::Constrained(1))], &[CA], "carol"),
    ];
    for (case, (root, middle, user)) in cases.into_iter().enumerate() {
        let root = Holder::new("root", None, root);
        let carol = Holder::new("carol", Some(&Holder::new("middle", Some(&root), middle)), &[]);
        let plane = trusting(&root.chain).await;
        assert_eq!(who(carol.client(&plane).get(CONFIGMAPS)).await, user, "case {case}");
    }
}

#[tokio::test]
async fn a_trusted_certificate_wins_over_a_token_and_an_untrusted_one_gives_way() {
    let (root, namesake) = (Holder::new("root", None, &[CA]), Holder::new("root", None, &[CA]));
    let plane = trusting(&root.chain).await;
    let [trusted, forged] = [root, namesake].map(|ca| Holder::new("carol", Some(&ca), &[]).client(&plane));
    assert_eq!(who(trusted.get(CONFIGMAPS).user("admin")).await, "carol");
    assert_eq!(who(trusted.get(CONFIGMAPS).user("guess")).await, "carol");
    assert_eq!(who(forged.get(CONFIGMAPS).user("alice")).await, "alice");
    assert_eq!(who(forged.get("/version")).await, "401");
}

#[tokio::test]
async fn a_certificate_is_nothing_without_its_key() {
    let root = Holder::new("root", None, &[CA]);
    let plane = trusting(&root.chain).await;
    let thief = Holder { key: root.key.clone(), ..Holder::new("carol", Some(&root), &[]) }.client(&plane);
    for client in [thief.with_tls12(), thief] {
        let exchange = async {
            let mut stream = client.connect("http/1.1").await?;
            stream.write_all(b"GET /version HTTP/1.1\r\nHost: a\r\n\r\n").await?;
            stream.read_u8().await
        };
        eventually(exchange).await.unwrap_err();
    }
}

/// The DER of a value with this tag and fewer than 256 bytes of content.
fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = u8::try_from(content.len()).unwrap();
    [if length < 128 { vec![tag, length] } else { vec![tag, 0x81, length] }, content].concat()
}

/// `openssl x509 -req` makes such certificates, with no version field and no extensions. rcgen cannot.
#[tokio::test]
async fn a_version_1_certificate_is_accepted() {
    const SEQUENCE: u8 = 0x30;
    const ED25519: &[u8] = b"\x30\x05\x06\x03\x2b\x65\x70";
    let key = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let name = der(SEQUENCE, &[&der(0x31, &[&der(SEQUENCE, &[b"\x06\x03\x55\x04\x03", b"\x0c\x03old"])])]);
    let validity = der(SEQUENCE, &[b"\x17\x0d000101000000Z", b"\x18\x0f40000101000000Z"]);
    let signed = der(SEQUENCE, &[b"\x02\x01\x01", ED25519, &name, &validity, &name, &key.subject_public_key_info()]);
    let certificate = der(SEQUENCE, &[&signed, ED25519, &der(0x03, &[&[0], &key.sign(&signed).unwrap()])]);
    let pem =
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(certificate));

    let plane = trusting(&pem).await;
    let client = plane.with_identity(Identity::from_pem(&pem, &key.serialize_pem()));
    assert_eq!(who(client.get(CONFIGMAPS)).await, "old");
    assert_eq!(who(client.with_tls12().get(CONFIGMAPS)).await, "old");
}
