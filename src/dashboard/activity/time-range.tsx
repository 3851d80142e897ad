import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Params, setParams } from "../route.ts";

const RANGES = {
  "": "Any time",
  "1h": "Last hour",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};
const BETWEEN = "between";
const BOUNDS = { since: "From", until: "To" };

/** An ISO time as a `datetime-local` field takes it, in the browser's zone. */
function localTime(iso = ""): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? "";
}

export function TimeRange({ params }: { params: Params }): VNode {
  const [asked, setAsked] = useState(false);
  const { since = "", until } = params;
  const between = asked || Boolean(until) || !Object.hasOwn(RANGES, since);
  const choose = (value: string): void => {
    setAsked(value === BETWEEN);
    setParams({ since: value === BETWEEN ? "" : value, until: "" });
  };
  return (
    <>
      <select
        aria-label="Time"
        value={between ? BETWEEN : since}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {Object.entries({ ...RANGES, [BETWEEN]: "Between…" }).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      {between && (
        <div class="between">
          {Object.entries(BOUNDS).map(([name, label]) => (
            <label key={name} class="muted">
              {label}
              <input
                type="datetime-local"
                defaultValue={localTime(params[name])}
                onChange={(event) => setParams({ [name]: new Date(event.currentTarget.value).toJSON() ?? "" })}
              />
            </label>
          ))}
        </div>
      )}
    </>
  );
}
