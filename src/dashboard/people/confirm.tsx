import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { visible } from "../../json/readable.ts";
import { useAction } from "../action.ts";
import type { Change } from "./changes.ts";

interface Props {
  change: Change;
  onDone(what: string): void;
  onClose(): void;
}

/** Asks before a change. Cancel is the first button, so it has the focus and a repeated Enter changes nothing. */
export function Confirm({ change: { verb, who, effect, apply }, onDone, onClose }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const [typed, setTyped] = useState("");
  const action = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void action.run(async () => {
      onDone(await apply(who ?? typed.trim()));
      dialog.current?.close();
    });
  };
  return (
    <dialog ref={dialog} class="card confirm" aria-labelledby="confirm-title" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2 id="confirm-title">
          {who === undefined ? (
            `${verb} a caller`
          ) : (
            <>
              {verb}: <bdi>{visible(who)}</bdi>
            </>
          )}
        </h2>
        {who === undefined && (
          <label class="stack">
            <span>
              Who: <code>key:NAME</code>, <code>user:SUB</code>, <code>email:ADDRESS</code> or <code>group:NAME</code>
            </span>
            <input
              type="text"
              required
              autocapitalize="off"
              spellcheck={false}
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
          </label>
        )}
        <p class="muted">{effect}</p>
        {action.problem && (
          <p class="notice bad" role="alert">
            {visible(action.problem)}
          </p>
        )}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary" aria-busy={action.busy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
