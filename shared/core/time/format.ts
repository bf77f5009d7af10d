/** In UTC and to the second, as Kubernetes writes times. */
export function formatTime(instant: number): string {
  return new Date(instant).toISOString().replace(/\.\d+/, "");
}
