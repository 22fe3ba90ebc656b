//! Operators' messages and the answers to tool calls, in simulated time.

use std::time::{Duration, Instant};

use watch_inbox::{ConsumedAnswer, MessageQueue, OperatorMessage, Retry, SentAnswers};

fn queue(texts: &[&str]) -> MessageQueue {
    let mut queue = MessageQueue::default();
    assert!(texts.iter().all(|text| queue.add(text.to_string())));
    queue
}

/// Lets time pass until the next message is due.
fn next(queue: &MessageQueue, now: &mut Instant) -> OperatorMessage {
    let (message, wait) = queue.next(*now).expect("a message waits");
    *now += wait;
    message.clone()
}

#[test]
fn a_message_that_keeps_failing_lets_the_next_pass_and_is_set_aside_once_that_works() {
    let (mut queue, mut now) = (queue(&["poison", "fine"]), Instant::now());
    for seconds in [1, 2, 4, 8] {
        let message = next(&queue, &mut now);
        assert_eq!(message.text, "poison");
        assert_eq!(queue.fail(&message, now), Retry::After(Duration::from_secs(seconds)));
    }
    let message = next(&queue, &mut now);
    assert_eq!(message.text, "fine");
    queue.acknowledge(&message);
    queue.note_success();
    assert_eq!(queue.fail(&next(&queue, &mut now), now), Retry::WhenAsked);
    assert!(queue.next(now + Duration::from_secs(86_400)).is_none());

    assert_eq!((queue.set_aside(), queue.retry(), queue.set_aside()), (1, 1, 0));
    let (message, wait) = queue.next(now).unwrap();
    assert_eq!((&*message.text, wait), ("poison", Duration::ZERO));
}

#[test]
fn while_no_prompt_works_no_message_is_set_aside_and_slow_turns_starve_none() {
    let (mut queue, mut now) = (queue(&["first", "second", "third"]), Instant::now());
    for _ in 0..100 {
        let message = next(&queue, &mut now);
        now += Duration::from_secs(600);
        assert_ne!(queue.fail(&message, now), Retry::WhenAsked);
    }
    let failures: Vec<_> = queue.waiting().iter().map(OperatorMessage::failures).collect();
    assert!(failures.iter().all(|count| (30..=37).contains(count)), "{failures:?}");
}

#[test]
fn only_a_message_that_was_set_aside_gives_way_in_a_full_queue() {
    let (mut queue, mut now) = (queue(&["poison"]), Instant::now());
    assert_eq!((0..20).filter(|number| queue.add(number.to_string())).count(), 15);
    while queue.fail(&next(&queue, &mut now), now) != Retry::WhenAsked {
        queue.note_success();
    }
    assert_eq!([queue.add("new".into()), queue.add("newer".into())], [true, false]);
    assert_eq!(next(&queue, &mut now).text, "0");
}

fn answer(backlog: Option<&str>, text: &str) -> ConsumedAnswer {
    ConsumedAnswer { backlog: backlog.map(str::to_owned), text: text.to_owned() }
}

#[test]
fn an_answer_comes_again_only_if_its_cancellation_may_have_crossed_it() {
    for (seconds, again) in [(4, Some("[watch] redelivered\nwake")), (5, None)] {
        let (mut answers, now) = (SentAnswers::default(), Instant::now());
        answers.handle_sent("1".into(), answer(None, "wake"), now);
        answers.handle_sent("2".into(), answer(None, "was read"), now);
        answers.handle_cancellation("1", now + Duration::from_secs(seconds));
        assert_eq!(answers.poll_redelivery(None).as_deref(), again);
        assert_eq!(answers.poll_redelivery(None), None);
    }
}

#[test]
fn an_answer_in_doubt_goes_to_a_call_for_the_same_thing_and_is_marked_once() {
    let mut answers = SentAnswers::default();
    answers.handle_doubt(answer(Some("log"), "[watch] redelivered\none"));
    assert_eq!(answers.poll_redelivery(None), None);
    assert_eq!(answers.poll_redelivery(Some("build")), None);
    assert_eq!(answers.poll_redelivery(Some("log")).unwrap(), "[watch] redelivered\none");
}
