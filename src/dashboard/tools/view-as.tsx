import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Tools } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { type Params, setParams } from "../route.ts";

/** Chooses the caller and the profile. A caller counts once it is typed in full, since half of one is an error. */
export function ViewAs({ params, tools }: { params: Params; tools: Tools | undefined }): VNode {
  const { callers = [], profiles = [], as = [] } = tools ?? {};
  const asked = params.as?.split(",").map((one) => one.trim());
  const unknown = callers.length > 0 && asked?.find((one) => one.startsWith("key:") && !callers.includes(one));
  const [typed, setTyped] = useState<string>();
  const choose = ({ value }: HTMLInputElement): void => {
    setParams({ as: value.trim() });
    setTyped(undefined);
  };
  return (
    <div class="view-as">
      <label>
        View as
        <input
          list="callers"
          value={typed ?? params.as ?? ""}
          onInput={(event) => setTyped(event.currentTarget.value)}
          placeholder={params.as ? "" : visible(as.join(" and ")) || "key:NAME"}
          onChange={(event) => choose(event.currentTarget)}
        />
      </label>
      <datalist id="callers">
        {callers.map((caller) => (
          <option key={caller} value={caller} />
        ))}
      </datalist>
      {(profiles.length > 0 || params.profile) && (
        <select
          aria-label="Profile"
          value={params.profile ?? ""}
          onChange={(event) => setParams({ profile: event.currentTarget.value })}
        >
          <option value="">No profile</option>
          {[...new Set([...profiles, params.profile ?? []].flat())].map((name) => (
            <option key={name} value={name}>
              Profile {visible(name)}
            </option>
          ))}
        </select>
      )}
      {unknown ? (
        <span class="toned warn">The config has no {visible(unknown)}.</span>
      ) : (
        <span class="muted">key:NAME, user:SUB, email:ADDRESS or group:NAME, or several with commas.</span>
      )}
    </div>
  );
}
