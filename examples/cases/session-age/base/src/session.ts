import type { Settings } from "./settings";

export interface Session {
  user: string;
  revoked: boolean;
  /** From Date.now(). */
  lastSeen: number;
}

export function isActive(session: Session, settings: Settings): boolean {
  return !session.revoked;
}
