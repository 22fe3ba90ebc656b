//! Brokers that go away.

use nats_rig::{Cluster, Server, needs_nats_server};
use serde_json::json;
use watch_sources::SourceCondition;

use crate::rig::{Reader, logs_at, numbered};

#[tokio::test]
async fn an_outage_is_said_once_and_so_is_its_end() {
    needs_nats_server!();
    let mut server = Server::with_streams();
    let mut reader = Reader::open(logs_at(&server.url()));
    server.client().publish("logs.web", "before");
    reader.take(1).await;
    server.kill();
    assert!(reader.next_remark().await.contains("is away"));
    assert!(reader.source.is_cut_off());
    assert_eq!(reader.source.health().borrow().condition, SourceCondition::BrokerAway);
    server.start();
    server.client().publish("logs.web", "after");
    assert_eq!(reader.take(1).await, ["after"]);
    assert_eq!(reader.remarks[1..], [format!("the broker {} is back", server.url())]);
    assert!(!reader.source.is_cut_off());
    assert_eq!(reader.source.health().borrow().deafness(), None);
}

#[tokio::test]
async fn a_broker_that_is_away_at_arming_is_waited_for() {
    needs_nats_server!();
    let mut server = Server::with_streams();
    server.client().publish("logs.web", "before arming");
    server.kill();
    let mut reader = Reader::open(logs_at(&server.url()));
    assert!(reader.next_remark().await.contains("is away"));
    server.start();
    server.client().publish("logs.web", "first");
    assert_eq!(reader.take(1).await, ["first"]);
}

#[tokio::test]
async fn a_consumer_or_a_stream_that_is_deleted_does_not_end_the_hearing() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut client = server.client();
    let mut reader = Reader::open(logs_at(&server.url()));
    let consumer = client.consumers_of("LOGS")[0]["name"].as_str().unwrap().to_owned();
    client.api(&format!("CONSUMER.DELETE.LOGS.{consumer}"), &json!(null));
    client.publish("logs.web", "one");
    assert_eq!(reader.take(1).await, ["one"]);

    client.api("STREAM.DELETE.LOGS", &json!(null));
    while reader.source.health().borrow().condition != SourceCondition::NoStream {
        reader.step().await;
    }
    client.create_stream(&json!({"name": "LOGS", "subjects": ["logs.>"]}));
    client.publish("logs.web", "two");
    assert_eq!(reader.take(1).await, ["two"]);
    assert!(reader.remarks.iter().any(|remark| remark.contains("made anew")));
}

#[tokio::test]
async fn a_cluster_that_loses_its_leader_loses_no_message() {
    needs_nats_server!();
    let mut cluster = Cluster::start();
    let leader = cluster.leader("STREAM.INFO.LOGS");
    // It must learn of the other servers by itself.
    let mut reader = Reader::open(logs_at(&cluster.servers[leader].url()));
    let mut client = cluster.servers[(leader + 1) % 3].client();
    client.publish_all("logs.web", numbered(0..100));
    reader.take(50).await;
    cluster.servers[leader].kill();
    for line in numbered(100..110) {
        client.publish("logs.web", &line);
    }
    reader.take(60).await;
    assert_eq!(reader.lines, numbered(0..110));
    assert!(!reader.remarks.iter().any(|remark| remark.contains("lost:")), "{:?}", reader.remarks);
}

#[tokio::test]
async fn a_stream_that_was_edited_is_the_same_stream_after_a_restart() {
    needs_nats_server!();
    for is_emptied in [false, true] {
        let mut server = Server::with_streams();
        let mut client = server.client();
        let mut reader = Reader::open(logs_at(&server.url()));
        client.publish("logs.web", "one");
        reader.take(1).await;
        if is_emptied {
            client.api("STREAM.PURGE.LOGS", &json!(null));
        }
        let edited = json!({"name": "LOGS", "subjects": ["logs.>"], "max_msgs": 1000});
        client.api("STREAM.UPDATE.LOGS", &edited);
        server.restart_with("");
        server.client().publish("logs.web", "two");
        assert_eq!(reader.take(1).await, ["two"]);
        assert!(!reader.remarks.iter().any(|it| it.contains("anew")));
    }
}
