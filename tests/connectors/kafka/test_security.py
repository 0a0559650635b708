"""TLS, client certificates, SASL and ACLs, on a broker that enforces them."""

import base64
import json
import time
from dataclasses import replace

import pytest
import trustme
from aiokafka.errors import KafkaError
from aiokafka.protocol.admin import CreateAclsRequest
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from connectors.kafka.cluster import Cluster, Security, running
from connectors.kafka.local_broker import LocalBroker, free_port
from connectors.kafka.topics import Topics
from streamer import MoodlineError
from tests.calls import turns
from tests.connectors.kafka.harness import gather, send, working

MODULES = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def secure(java, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("server", "admin"):
        issued = authority.issue_cert("127.0.0.1", common_name=name)
        key = load_pem_private_key(issued.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (folder / f"{name}.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    claims = ({"alg": "none"}, {"sub": "admin", "iat": time.time() - 5, "exp": time.time() + 3600})
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in claims]
    (folder / "token").write_bytes(b".".join([*parts, b"\n"]))
    addresses = {protocol: f"127.0.0.1:{free_port()}" for protocol in ("SSL", "SASL_SSL")}
    jaas = {
        "plain": f"{MODULES}.plain.PlainLoginModule required "
        'user_admin="secret" user_team="secret";',
        "oauthbearer": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="admin";',
        **dict.fromkeys(
            ("scram-sha-256", "scram-sha-512"), f"{MODULES}.scram.ScramLoginModule required;"
        ),
    }
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": (folder / "server.pem").as_posix(),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": (folder / "ca.pem").as_posix(),
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/",
        "sasl.enabled.mechanisms": ",".join(jaas).upper(),
        **{f"listener.name.sasl_ssl.{name}.sasl.jaas.config": line for name, line in jaas.items()},
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:admin",
    }
    broker = LocalBroker(
        folder, None, [f"{p}://{address}" for p, address in addresses.items()], settings
    )
    broker.start(
        *(f"--add-scram=SCRAM-SHA-{bits}=[name=admin,password=secret]" for bits in (256, 512))
    )
    yield folder, addresses | {"PLAINTEXT": broker.address}
    broker.stop()


def signed_in(secure, prefix, **credentials):
    folder, addresses = secure
    listener = "SSL" if "tls_cert" in credentials else "SASL_SSL"
    security = Security(tls_ca=folder / "ca.pem", **credentials)
    return Cluster(addresses[listener], Topics(prefix, partitions=1), security)


async def analyses_a_call(cluster, engine):
    async with working(cluster, engine) as worker:
        await send(cluster, turns())
        assert len(await gather(cluster, 9)) == 9
    assert worker.monitor.registry.get_sample_value("moodline_reconnects_total") == 0


@pytest.mark.parametrize(
    "way", ["certificate", "SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN", "OAUTHBEARER"]
)
async def test_each_way_of_signing_in(secure, new_engine, way):
    credentials = {
        "certificate": {"tls_cert": secure[0] / "admin.pem"},
        "OAUTHBEARER": {"sasl_token_file": secure[0] / "token"},
    }.get(way, {"sasl_mechanism": way, "sasl_username": "admin", "sasl_password": "secret"})
    await analyses_a_call(signed_in(secure, way, **credentials), new_engine())


async def test_a_wrong_password_or_an_untrusted_broker_is_refused(secure):
    cluster = signed_in(secure, "refused", sasl_username="admin", sasl_password="wrong")
    untrusting = replace(cluster.security, sasl_password="secret", tls_ca=None)
    for attempt in (cluster, replace(cluster, security=untrusting)):
        with pytest.raises(KafkaError):
            await send(attempt, turns())


async def test_the_printed_acls_are_enough_without_the_right_to_create(
    secure, new_engine, moodline
):
    team = signed_in(
        secure, "team", sasl_mechanism="PLAIN", sasl_username="team", sasl_password="secret"
    )
    with pytest.raises(MoodlineError, match="moodline topics"):
        await send(team, [])
    await send(admin := Cluster(secure[1]["PLAINTEXT"], team.topics), [])
    await grant(
        admin,
        "team",
        json.loads(moodline("topics", "--topic-prefix", "team", "--format", "json").stdout)["acls"],
    )
    await analyses_a_call(team, new_engine())


async def grant(cluster, user, acls):
    kinds = {"Topic": 2, "Group": 3, "TransactionalId": 5}
    operations = {"Read": 3, "Write": 4, "DescribeConfigs": 10}
    async with running(cluster.admin()) as admin:
        for acl in acls:
            for operation in acl["operations"]:
                resource = (kinds[acl["resource"]], acl["name"], 4 if acl["prefixed"] else 3)
                allow = CreateAclsRequest(*resource, f"User:{user}", "*", operations[operation], 3)
                assert (await admin._send_request(allow)).creation_responses[0][0] == 0
