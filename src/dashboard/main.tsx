import { render } from "preact";
import { App } from "./app.tsx";
import { followLink, followOtherTabs } from "./session.ts";

followLink();
addEventListener("hashchange", followLink);
addEventListener("storage", followOtherTabs);
render(<App />, document.body);
