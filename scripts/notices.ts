// The bundle holds other people's code, and their licences ask that their notices travel with it.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

interface Manifest {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
}

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|copying|notice)/i;

/** The notices of every package that holds one of `inputs`, which are paths from `root`. */
export function notices(root: string, inputs: string[]): string {
  const folders = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input) ?? []));
  const sections = new Set([...folders].map((folder) => noticeOf(resolve(root, folder))));
  // Many packages carry the same long licence, which is printed once.
  const firstWith = new Map<string, string>();
  const shortened = [...sections].sort().map((section) => {
    const [title = ""] = section.split("\n", 1);
    const first = firstWith.getOrInsert(section.slice(title.length), title);
    return first === title ? section : `${title}\n\nIts notice is the same as that of ${first}, above.`;
  });
  return `${["This folder bundles the following packages.", ...shortened].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

function noticeOf(folder: string): string {
  const read = (name: string) => readFileSync(join(folder, name), "utf8").trim();
  const { name, version, license, author }: Manifest = JSON.parse(read("package.json"));
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (one) => one.isFile() && NOTICE_FILE.test(one.name),
  );
  const text = files.map((file) => read(file.name)).join("\n\n");
  if (!text && !license) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  const by = typeof author === "object" ? author.name : author;
  const fallback = `By ${by ?? "its authors"}. The package has no licence file.`;
  return `${name} ${version} (${license ?? "see below"})\n\n${text || fallback}`;
}
