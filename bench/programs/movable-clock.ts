// Preloaded into the gateway by `npm run chaos`: moves this process's wall clock, and no other's, when the runner asks.
const SystemDate = Date;
let offsetMs = 0;
const now = (): number => SystemDate.now() + offsetMs;

globalThis.Date = new Proxy(SystemDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, key) => (key === "now" ? now : Reflect.get(target, key)),
});

process.on("message", (message) => {
  offsetMs = (message as { clockOffsetMs?: number }).clockOffsetMs ?? offsetMs;
});
process.channel?.unref();
