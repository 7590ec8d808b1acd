// A tenant's own limits.

import type { Rate } from "../app/settings.js";
import type { Reply } from "../resp.js";
import { fields } from "../values.js";

/** 0 is no limit. The tenant follows its queue in what is left out. */
export interface TenantLimits {
  concurrency?: number;
  rate?: Rate | 0;
}

export interface TenantInfo extends TenantLimits {
  tenant: string;
  running: number;
  ready: number;
}

export function toTenantInfo(row: Reply[]): TenantInfo {
  const { tenant, concurrency, rate, running, ready } = fields(row);
  const info: TenantInfo = { tenant: String(tenant), running: Number(running), ready: Number(ready) };
  if (concurrency !== null) info.concurrency = Number(concurrency);
  if (rate !== null) info.rate = String(rate) === "0" ? 0 : (String(rate) as Rate);
  return info;
}
