import { applyEdits, modify } from "jsonc-parser";
import { withoutByteOrderMark } from "../../config/files.ts";
import { readJson } from "../../config/json.ts";
import { SERVER_LISTS, type Setting } from "../../config/setting.ts";
import { Source } from "../../config/source.ts";
import { readYaml } from "../../config/yaml.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type Entry, valueAt } from "../clients/dialects.ts";
import { dataOf } from "../clients/formats.ts";
import { jsonEditor } from "../clients/json-editor.ts";
import { YamlText } from "./yaml-editor.ts";

export interface WrittenServer {
  name: string;
  /** The top-level key that it is under. */
  list: string;
  entry: Entry;
}

/** A config as it is written, in YAML or JSON, with no variable filled in. A change returns a new one. */
export class ConfigText {
  readonly text: string;
  readonly source: Source;
  readonly root: Setting;
  readonly data: Entry;
  readonly servers: WrittenServer[];

  constructor(text: string, path: string) {
    this.text = text;
    this.source = new Source(text, path, {});
    this.root = this.source.isJson ? readJson(this.source) : readYaml(this.source);
    if (this.source.hasProblems) throw this.source.error();
    if (this.root.value !== null && !(this.root.value instanceof Map))
      this.source.stop(this.root.offset, 'The file must be a mapping of "key: value" pairs.');
    this.data = mappingOf(dataOf(this.root));
    this.servers = Object.keys(this.data)
      .filter((list) => SERVER_LISTS.has(list))
      .flatMap((list) =>
        Object.entries(mappingOf(this.data[list])).map(([name, entry]) => ({ name, list, entry: mappingOf(entry) })),
      );
  }

  server(name: string): WrittenServer | undefined {
    return this.servers.find((server) => server.name === name);
  }

  set(above: string[], key: string, value: object | boolean): ConfigText {
    const keys = [...above, key];
    return this.#changed((text) => {
      if (!this.source.isJson) return new YamlText(text).set(above, key, value);
      if (valueAt(this.data, keys) !== undefined) return applyEdits(text, modify(text, keys, value, {}));
      return jsonEditor.paste(
        text,
        keys,
        typeof value === "object" ? jsonEditor.render(keys, value, text) : `${value}`,
      );
    });
  }

  remove(above: string[], key: string, { inherited = false } = {}): ConfigText {
    return this.#changed((text) =>
      this.source.isJson
        ? jsonEditor.cut(text, [...above, key]).rest
        : new YamlText(text).remove(above, key, inherited),
    );
  }

  #changed(change: (text: string) => string): ConfigText {
    const body = withoutByteOrderMark(this.text);
    return new ConfigText(this.text.slice(0, this.text.length - body.length) + change(body), this.source.path);
  }
}
