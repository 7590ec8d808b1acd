import { path, send } from "../data/api";
import type { Schedule } from "../data/types";
import { counted } from "../format";
import { ActionButton, forEach, found } from "./dialog";

export function ScheduleActions({ schedules }: { schedules: Schedule[] }) {
  const active = schedules.filter(({ paused }) => !paused);
  const paused = schedules.filter(({ paused }) => paused);
  return (
    <>
      <ActionButton label="Run now" operation="runSchedule" primary ask={() => ({
        question: `Run ${counted(schedules.length, "schedule")} now?`,
        consequence: "Each adds one job at once. Its regular times stay as they are.",
        run: () => forEach(schedules, "job", "Added", ({ name }) => send("POST", path`/cron/${name}/run`)),
      })} />
      {active.length > 0 && (
        <ActionButton label="Pause" operation="pauseSchedule" ask={() => ({
          question: `Pause ${counted(active.length, "schedule")}?`,
          consequence: "The times that pass during the pause add no job, then or later.",
          run: () => forEach(active, "schedule", "Paused", ({ name }) => found(send("POST", path`/cron/${name}/pause`))),
        })} />
      )}
      {paused.length > 0 && (
        <ActionButton label="Resume" operation="resumeSchedule"
          run={() => forEach(paused, "schedule", "Resumed", ({ name }) => found(send("POST", path`/cron/${name}/resume`)))} />
      )}
    </>
  );
}
