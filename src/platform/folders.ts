import envPaths, { type Paths } from "env-paths";

export function platformFolders(): Paths {
  return envPaths("manifold", { suffix: "" });
}

/** env-paths calls XDG's state folder `log`. On macOS and Windows that is a folder which cleaners empty. */
export function stateFolderOf(folders: Pick<Paths, "data" | "log">, platform = process.platform): string {
  return platform === "darwin" || platform === "win32" ? folders.data : folders.log;
}
