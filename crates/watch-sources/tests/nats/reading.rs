//! One reader and a broker that works.

use nats_rig::{Server, needs_nats_server};
use serde_json::json;
use watch_sources::{NatsBroker, NatsOptions, NatsPublisher, PublishFault};

use crate::rig::{Reader, logs_at, numbered, refusal, until_consumer};

#[tokio::test]
async fn new_messages_come_with_their_subjects_and_old_ones_only_from_the_start() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut client = server.client();
    client.publish("logs.web", "old");
    let mut reader = Reader::open(logs_at(&server.url()));
    client.publish("logs.web", "one\ntwo");
    client.publish("logs.db", "three\n");
    assert_eq!(reader.take(3).await, ["one", "two", "three"]);
    assert_eq!(reader.origins, ["logs.web", "logs.web", "logs.db"]);
    reader.stop().await;
    assert!(client.consumers_of("LOGS").is_empty());

    let mut options = logs_at(&server.url());
    options.from_start = true;
    assert_eq!(Reader::open(options).take(1).await, ["old"]);
}

#[tokio::test]
async fn a_message_is_acknowledged_only_once_it_is_confirmed() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut reader = Reader::open(logs_at(&server.url()));
    server.client().publish("logs.web", "one");
    reader.take(1).await;
    let after_first = reader.source.position();
    server.client().publish("logs.web", "two");
    reader.take(1).await;
    until_consumer(&server, |consumer| consumer["num_ack_pending"] == 2).await;
    reader.source.confirm(after_first);
    until_consumer(&server, |consumer| consumer["num_ack_pending"] == 1).await;
    assert!(reader.source.awaits_confirmation());
    reader.confirm_all();
    until_consumer(&server, |consumer| consumer["num_ack_pending"] == 0).await;
    assert!(!reader.source.awaits_confirmation());
}

#[tokio::test]
async fn a_cursor_decides_where_to_resume_whatever_was_acknowledged() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut options = logs_at(&server.url());
    options.lasting = true;
    let mut reader = Reader::open(options.clone());
    server.client().publish_all("logs.web", numbered(0..30));
    reader.take(10).await;
    let early = reader.source.cursor(|_| None).unwrap().nats().unwrap().clone();
    reader.take(10).await;
    let late = reader.stop().await;

    let mut reader = Reader::resume(options.clone(), &late);
    assert_eq!(reader.take(10).await, numbered(20..30));
    reader.confirm_all();
    reader.stop().await;
    let mut reader = Reader::resume(options, &early);
    assert_eq!(reader.take(20).await, numbered(10..30));
    assert_eq!((reader.remarks.len(), server.client().consumers_of("LOGS").len()), (0, 1));
}

#[tokio::test]
async fn a_source_that_is_not_read_stops_pulling_and_then_misses_nothing() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut reader = Reader::open(logs_at(&server.url()));
    server.client().publish_all("logs.web", numbered(0..30_000));
    until_consumer(&server, |consumer| consumer["num_pending"].as_u64() > Some(20_000)).await;
    assert_eq!(reader.take(30_000).await, numbered(0..30_000));
    assert!(reader.remarks.is_empty(), "{:?}", reader.remarks);
}

#[tokio::test]
async fn what_retention_removed_unread_is_said() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut client = server.client();
    client
        .api("STREAM.UPDATE.LOGS", &json!({"name": "LOGS", "subjects": ["logs.>"], "max_msgs": 5}));
    let cursor = Reader::open(logs_at(&server.url())).stop().await;
    client.publish_all("logs.web", numbered(0..20));
    let mut reader = Reader::resume(logs_at(&server.url()), &cursor);
    assert_eq!(reader.take(5).await, numbered(15..20));
    let loss = "15 message(s) were lost: retention removed them before they were read";
    assert_eq!(reader.remarks, [loss]);
}

#[tokio::test]
async fn other_subjects_of_the_stream_are_neither_heard_nor_taken_for_loss() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut client = server.client();
    let options = NatsOptions::new(NatsBroker::new(&server.url()), "logs.web");
    let cursor = Reader::open(options.clone()).stop().await;
    for line in numbered(0..3) {
        client.publish("logs.db", "not ours");
        client.publish("logs.web", &line);
    }
    let mut reader = Reader::resume(options, &cursor);
    assert_eq!(reader.take(3).await, numbered(0..3));
    assert!(reader.remarks.is_empty(), "{:?}", reader.remarks);
}

#[tokio::test]
async fn a_subject_without_one_stream_is_refused_with_the_fix() {
    needs_nats_server!();
    let server = Server::with_streams();
    let of = |subject| refusal(NatsOptions::new(NatsBroker::new(&server.url()), subject));
    assert!(of("jobs.ci").contains("stream add JOBS --subjects 'jobs.>'"), "{}", of("jobs.ci"));
    assert!(of(">").contains("spans the streams LOGS, WAKES"), "{}", of(">"));
    assert!(of("logs..web").contains("such as logs.web"));
}

#[tokio::test]
async fn a_wake_that_is_published_twice_is_stored_once() {
    needs_nats_server!();
    let server = Server::with_streams();
    let broker = NatsBroker::new(&server.url());
    let mut reader = Reader::open(NatsOptions::new(broker.clone(), "wakes.>"));
    let mut publisher = NatsPublisher::new(broker.clone(), "wakes.web-1").unwrap();
    for id in ["a", "a", "b"] {
        publisher.publish(id, id.as_bytes()).await.unwrap();
    }
    assert_eq!(reader.take(2).await, ["wake a", "wake b"]);
    assert_eq!(reader.origins[0], "wakes.web-1");

    let mut astray = NatsPublisher::new(broker, "jobs.web-1").unwrap();
    let fault = astray.publish("c", b"c").await.unwrap_err();
    assert!(matches!(fault, PublishFault::Refused(text) if text.contains("stream add JOBS")));
}

#[tokio::test]
async fn what_retention_removes_under_a_reader_that_is_caught_up_is_counted() {
    needs_nats_server!();
    for limit in ["max_msgs", "max_msgs_per_subject"] {
        let server = Server::with_streams();
        let mut client = server.client();
        client
            .api("STREAM.UPDATE.LOGS", &json!({"name": "LOGS", "subjects": ["logs.>"], limit: 1}));
        let mut reader = Reader::open(logs_at(&server.url()));
        for end in [50, 100, 150] {
            client.publish_all("logs.web", numbered(end - 50..end));
            while reader.lines.last() != numbered(0..end).last() {
                reader.step().await;
            }
        }
        let count = |remark: &String| remark.split(' ').next().unwrap().parse::<usize>().unwrap();
        assert_eq!(reader.lines.len() + reader.remarks.iter().map(count).sum::<usize>(), 150);
    }
}

#[tokio::test]
async fn among_other_subjects_a_gap_in_the_middle_is_doubted_only_if_it_is_gone() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut client = server.client();
    let stream = json!({"name": "LOGS", "subjects": ["logs.>"], "max_msgs_per_subject": 1});
    client.api("STREAM.UPDATE.LOGS", &stream);
    client.publish("logs.old", "keeps the stream's start");
    let options = NatsOptions::new(NatsBroker::new(&server.url()), "logs.web");
    let mut reader = Reader::open(options.clone());
    client.publish_all("logs.db", numbered(0..20));
    client.publish("logs.web", "one");
    reader.take(1).await;
    assert_eq!(reader.remarks, [""; 0]);
    let cursor = reader.stop().await;
    client.publish_all("logs.web", numbered(0..20));
    let mut reader = Reader::resume(options, &cursor);
    assert!(reader.next_remark().await.starts_with("up to 19 message(s) were lost"));
}

#[tokio::test]
async fn a_new_reader_hears_earlier_wakes_but_no_earlier_lines() {
    needs_nats_server!();
    let server = Server::with_streams();
    let (broker, mut client) = (NatsBroker::new(&server.url()), server.client());
    let mut publisher = NatsPublisher::new(broker.clone(), "wakes.web-1").unwrap();
    publisher.publish("a", b"a").await.unwrap();
    client.publish("wakes.plain", "old");
    let mut reader = Reader::open(NatsOptions::new(broker, "wakes.>"));
    client.publish("wakes.plain", "new");
    assert_eq!(reader.take(2).await, ["wake a", "new"]);
    assert_eq!(reader.remarks, [""; 0]);
}

#[tokio::test]
async fn a_brokers_own_bound_on_unacknowledged_messages_is_kept() {
    needs_nats_server!();
    let mut server = Server::with_streams();
    server.jetstream_settings = "limits { max_ack_pending: 5000 }".into();
    server.restart_with("");
    let mut reader = Reader::open(logs_at(&server.url()));
    server.client().publish("logs.web", "one");
    assert_eq!(reader.take(1).await, ["one"]);
    assert_eq!(server.client().consumers_of("LOGS")[0]["config"]["max_ack_pending"], 5000);
}
