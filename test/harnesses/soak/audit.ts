import { parseDeliveries } from './notices.ts';

const EXCERPT_RADIUS = 300;

/** Returns the text around each occurrence of `note`, which shows what delivered it. */
const listExcerpts = (inputs, note) =>
  Array.from(inputs.matchAll(note), ({ index }) =>
    inputs.slice(Math.max(index - EXCERPT_RADIUS, 0), index + EXCERPT_RADIUS),
  );

/** Compares what each recipient read with what it asked for. Each field of the result lists `{name, reader, excerpts}`. */
export function auditDeliveries(recipients) {
  const audit = { lost: [], misrouted: [], markedRepeats: [], unmarkedRepeats: [] };
  for (const reader of recipients) {
    const inputs = reader.readInputs();
    const record = (entries, { name, note }) =>
      entries.push({
        name,
        reader: `${reader.harness ?? 'shell'} in ${reader.directory}`,
        excerpts: listExcerpts(inputs, note),
      });
    const deliveriesByName = Map.groupBy(parseDeliveries(inputs), ({ name }) => name);
    for (const notice of reader.notices) {
      const deliveries = deliveriesByName.get(notice.name) ?? [];
      if (deliveries.length === 0) record(audit.lost, notice);
      if (deliveries.some((delivery) => delivery.note !== notice.note)) record(audit.misrouted, notice);
      for (const { isMarkedRepeat } of deliveries.slice(1))
        record(isMarkedRepeat ? audit.markedRepeats : audit.unmarkedRepeats, notice);
    }
    for (const notice of recipients.flatMap((other) => (other === reader ? [] : other.notices)))
      if (deliveriesByName.has(notice.name) || inputs.includes(notice.note)) record(audit.misrouted, notice);
  }
  return audit;
}
