// Calls into a bridge's program. They nest like calls on a stack and never overlap, so that the program
// can be a plain loop that reads a line and writes a line.
import { perform, queue, traced } from "./operations.js";

/** @param {string} name */
export function connect(name) {
  /** The calls that wait their turn: at the top, and then within each callback that is running. */
  const queues = [queue()];
  /** @type {Function[]} */
  const callbacks = [];
  let calls = 0;

  /** @param {object} message */
  const write = (message) =>
    JSON.stringify(message, (_, value) => (typeof value === "function" ? { $callback: callbacks.push(value) } : value));

  /** @param {string} call @param {unknown[]} args @param {boolean} nested */
  async function converse(call, args, nested) {
    const id = ++calls;
    let turn = { name, awaited: id, line: write({ id, call, args }), within_call: nested };
    /** @type {[unknown] | undefined} */
    let thrown;
    for (;;) {
      const { value: message } = await perform({ bridge: turn }, {});
      if ("callback" in message) {
        const inner = queue();
        queues.push(inner);
        let line;
        try {
          line = write({ id, result: (await callbacks[message.callback - 1](...(message.args ?? []))) ?? null });
        } catch (error) {
          thrown ??= [error];
          line = write({ id, error: String(error) });
        }
        queues.pop();
        await inner(async () => {});
        turn = { ...turn, line, within_call: true };
        continue;
      }
      // A failed assertion in a callback counts even where the program swallows it.
      if (thrown) throw thrown[0];
      const { error, result } = message;
      if (error === undefined || error === null) return result;
      throw new Error(`${name}.${call}: ${typeof error === "string" ? error : JSON.stringify(error)}`);
    }
  }

  return new Proxy(
    {},
    {
      get(_, call) {
        // Awaiting or logging the bridge itself must call nothing.
        if (typeof call !== "string" || call === "then" || call === "toJSON") return undefined;
        return (/** @type {unknown[]} */ ...args) => {
          const nested = queues.length > 1;
          return traced(() => queues[queues.length - 1](() => converse(call, args, nested)));
        };
      },
    },
  );
}
