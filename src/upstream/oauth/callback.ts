import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { OAuthConfig } from "../../config/schema/oauth.ts";
import { messageOf } from "../../protocol/errors.ts";

/** Where the user's browser comes back to, on loopback. */
export class Callback implements Disposable {
  readonly state = randomUUID();
  /** The query of the first redirect that carries this login's state. */
  readonly answer = Promise.withResolvers<URLSearchParams>();
  private readonly startPath = `/start/${randomUUID()}`;
  private authorization = "";
  private readonly servers: Server[] = [];
  /** The redirect URI. */
  url = "";

  static async open({ redirectUri, callbackPort = 0 }: Partial<OAuthConfig> = {}): Promise<Callback> {
    const callback = new Callback();
    const { hostname, port } = new URL(redirectUri ?? `http://127.0.0.1:${callbackPort}`);
    const wanted = Number(port || 80);
    try {
      const bound = await callback.listen(wanted, hostname === "[::1]" ? "::1" : "127.0.0.1");
      // A browser may take either address for this name, so no other program may have the other. IPv6 may be off.
      if (hostname === "localhost") {
        await callback.listen(bound, "::1").catch((error) => error.code === "EADDRINUSE" && Promise.reject(error));
      }
      callback.url = redirectUri ?? `http://127.0.0.1:${bound}/callback`;
      return callback;
    } catch (error) {
      callback[Symbol.dispose]();
      const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
      const cause = taken ? "another program is using it" : messageOf(error);
      const setting = redirectUri ? "redirectUri" : "callbackPort";
      throw new Error(`The login cannot listen on port ${wanted}: ${cause}. Free it, or change oauth.${setting}.`);
    }
  }

  /** An address of our own that redirects to this one, so that no other program is handed text that a server wrote. */
  shortcutTo(authorization: URL): string {
    this.authorization = authorization.href;
    return new URL(this.startPath, this.url).href;
  }

  /** Takes the redirect from a browser on another machine. Returns whether it belongs to this login. */
  paste(address: string): boolean {
    const query = this.queryOf(address.trim().replace(/^["'<]|["'>]$/g, ""));
    if (query) this.answer.resolve(query);
    return query !== undefined;
  }

  [Symbol.dispose](): void {
    for (const server of this.servers) server.close().closeAllConnections();
  }

  private async listen(port: number, address: string): Promise<number> {
    const server = createServer(({ url = "" }, response) => this.respond(url, response));
    await once(server.listen(port, address), "listening");
    this.servers.push(server);
    return (server.address() as AddressInfo).port;
  }

  private respond(url: string, response: ServerResponse): void {
    if (url === this.startPath) return void response.writeHead(302, { location: this.authorization }).end();
    const query = this.queryOf(url);
    response.writeHead(query ? 200 : 400, { "content-type": "text/plain; charset=utf-8" });
    if (query)
      response.end("You can close this page. The terminal shows how the login went.", () => this.answer.resolve(query));
    else response.end("This is not the login that Manifold is waiting for.");
  }

  private queryOf(address: string): URLSearchParams | undefined {
    const query = new URLSearchParams(/\?([^#]*)/.exec(address)?.[1]);
    return query.get("state") === this.state ? query : undefined;
  }
}
