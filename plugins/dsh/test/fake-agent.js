/** dsh's agent, with its two inbox lists. The test plays the model, by `step` and `endTurn`. */
export class FakeAgent {
  status = 'idle';
  turns = 0;
  /** The messages of each model request that were new in it. */
  requests = [];
  nextTurn = [];
  nextStep = [];
  #emit;

  constructor(id, header, emit) {
    this.id = id;
    this.session = { header };
    this.#emit = (event, payload) => emit(event, { agent: this, ...payload });
    this.inbox = { remove: (messageId) => this.#discard(messageId) };
  }

  inject(message) {
    this.nextStep.push(message);
  }

  followup(message) {
    this.nextTurn.push(message);
    if (this.status === 'running') return;
    this.turns++;
    this.#setStatus('running');
    this.step();
  }

  say(text) {
    this.followup(textMessage(text, 'user'));
  }

  step() {
    const claimed = [...this.nextStep.splice(0), ...this.nextTurn.splice(0, 1)];
    for (const message of claimed) this.#emit('agent/inbox/claimed', { message });
    this.requests.push(claimed);
  }

  /** With messages still in the inbox, this is how a failed turn ends. */
  endTurn() {
    this.#setStatus('idle');
  }

  get lastRequest() {
    return textOf(this.requests.at(-1));
  }

  get transcript() {
    return textOf(this.requests.flat());
  }

  #setStatus(status) {
    this.status = status;
    this.#emit('agent/status', { status });
  }

  #discard(messageId) {
    for (const list of [this.nextStep, this.nextTurn]) {
      const index = list.findIndex(({ id }) => id === messageId);
      if (index >= 0) this.#emit('agent/inbox/discarded', { message: list.splice(index, 1)[0] });
    }
  }
}

export function textMessage(text, kind) {
  return { id: crypto.randomUUID(), content: [{ type: 'text', text }], source: { kind } };
}

function textOf(messages) {
  return messages.map(({ content }) => content[0].text).join('\n');
}
