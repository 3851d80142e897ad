// The gateway may have, from another client, a server that this one restricts. Its entry then leaves that server out.

import { uncarried } from "../permissions/carry.ts";
import { missingRules } from "./approvals.ts";
import { type ClientFile, type Listed, serversIn, startsManifold } from "./client-file.ts";
import type { Entry } from "./dialects.ts";
import type { GatewayFile } from "./gateway-file.ts";
import { missingFrom, readServer, sameServer } from "./import.ts";
import type { Moved } from "./moved.ts";
import { limitIn, stricterProjects } from "./places.ts";
import { NotPortable } from "./references.ts";

/** The names of the gateway's servers that would get around a restriction. `files` are all of one client's. */
export function withheldFrom({ servers, settings }: GatewayFile, files: ClientFile[], moving: Moved[] = []): string[] {
  const offered = [...servers].filter(([, { disabled }]) => disabled !== "true");
  const listed = files.flatMap(serversIn).filter(({ written }) => !startsManifold(written));
  const restricted = listed.flatMap((one) => looserCopies(one, files, offered, settings, moving));
  const forbidden = offered.filter(
    ([server, entry]) => limitIn({ server, entry, project: process.cwd() }, files).forbidden,
  );
  return [...new Set([...restricted, ...forbidden.map(([name]) => name)])];
}

function looserCopies(
  listed: Listed,
  files: ClientFile[],
  offered: [string, Entry][],
  settings: Entry,
  moving: Moved[],
): string[] {
  try {
    const imported = readServer(listed, files);
    const isLooser = ([name, entry]: [string, Entry]): boolean => {
      if (missingRules(settings, name, imported.asking).length > 0) return true;
      const { allowTools, denyTools } = missingFrom(entry, imported);
      // The ask rules of a server that moves go with it.
      const moves = moving.some((one) => one.listed.written === listed.written && one.server === name);
      const isLimited = imported.limitedIn.length > 0 && !moves;
      return Boolean(allowTools ?? denyTools) || imported.entry.disabled === "true" || isLimited;
    };
    const copies = offered.filter(([, entry]) => sameServer(entry, imported));
    // Started another way, a namesake still has the tools that the client's rules are about.
    const namesakes = listed.project ? [] : offered.filter(([name]) => name === listed.name);
    return (copies.length ? copies : namesakes).filter(isLooser).map(([name]) => name);
  } catch (error) {
    if (!(error instanceof NotPortable)) throw error;
    // What could not be understood may be a restriction.
    return offered.flatMap(([name]) => (name === listed.name && !listed.project ? name : []));
  }
}

/** A warning for each server that the client no longer lists, though one of its projects or rules still limits it. */
export function bypassed({ servers }: GatewayFile, files: ClientFile[], withheld: string[], carries = true): string[] {
  return [...servers].flatMap(([server, entry]) => {
    if (entry.disabled === "true" || withheld.includes(server)) return [];
    const all = [...limitIn({ server, entry }, files).unportable, ...stricterProjects(server, entry, files)];
    const places = carries ? uncarried(all, server, files) : all;
    if (places.length === 0) return [];
    return `${files[0]?.client.name} limits ${server} in ${places.join(", ")}, but that does not hold for the gateway's ${server}.`;
  });
}
