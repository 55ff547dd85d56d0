export interface Settings {
  port: number;
  /** In seconds. */
  idleLimit: number;
}

export function loadSettings(): Settings {
  return { port: 8080, idleLimit: 30 * 60 };
}
