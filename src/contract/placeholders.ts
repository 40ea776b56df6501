import { DAY, parseDurationOrThrow } from '../core/duration.ts';
import { isRecord } from '../core/json.ts';
import { formatFieldPath } from './fields.ts';
import { createManifestError } from './manifest-error.ts';
import type { Manifest } from './manifest.ts';
import { PLACEHOLDER_PREFIX } from './placeholder-schema.ts';
import type { ParamDeclaration } from './params.ts';

export type PlaceholderPosition =
  'fs.read' | 'fs.write' | 'git.read' | 'net.fetch' | 'interval' | 'at' | 'header' | 'event' | 'agent';

const POSITIONS: { position: PlaceholderPosition; field: RegExp; types: ParamDeclaration['type'][] }[] = [
  { position: 'fs.read', field: /^fs\.read\[\d+]$/, types: ['path'] },
  { position: 'fs.write', field: /^fs\.write\[\d+]$/, types: ['path'] },
  { position: 'git.read', field: /^git\.read\[\d+]$/, types: ['repo'] },
  { position: 'net.fetch', field: /^net\.fetch\[\d+]\.host$/, types: ['url'] },
  { position: 'interval', field: /^trigger\.schedule\.interval$/, types: ['duration'] },
  { position: 'at', field: /^trigger\.schedule\.at$/, types: ['timestamp'] },
  { position: 'header', field: /^trigger\.(events|schedule\.hints)\[\d+]\.match\./, types: ['string', 'enum'] },
  { position: 'event', field: /^trigger\.(events|schedule\.hints)\[\d+]\.name$/, types: ['string', 'enum'] },
  { position: 'agent', field: /^agent\./, types: ['string'] },
];

/** Free-text fields, which may mention a parameter without being a placeholder. */
const PROSE_FIELD_PATTERN = /^(purpose|title|explanation|changes|params\.\w+\.description)$/;
const PLACEHOLDER_PATTERN = /^\$params\.\w+$/;

export interface Placeholder {
  field: string;
  param: string;
  position: PlaceholderPosition;
}

/** Returns the parameter name if `value` is a placeholder. */
export function parsePlaceholderName(value: string): string | undefined {
  return value.startsWith(PLACEHOLDER_PREFIX) ? value.slice(PLACEHOLDER_PREFIX.length) : undefined;
}

const createPlaceholderError = (field: string, message: string) =>
  createManifestError('template_placeholder_invalid', field, message);

/** Lists the placeholders in a manifest. Throws if one is part of a longer string, or is outside `POSITIONS`. */
export function findPlaceholders(value: unknown, path: PropertyKey[] = []): Placeholder[] {
  if (Array.isArray(value)) return value.flatMap((entry, index) => findPlaceholders(entry, [...path, index]));
  if (isRecord(value)) return Object.entries(value).flatMap(([key, entry]) => findPlaceholders(entry, [...path, key]));
  if (typeof value !== 'string' || !value.includes(PLACEHOLDER_PREFIX)) return [];

  const field = formatFieldPath(path);
  if (!PLACEHOLDER_PATTERN.test(value)) {
    if (PROSE_FIELD_PATTERN.test(field)) return [];
    throw createPlaceholderError(
      field,
      'mixes a placeholder with other text; it must be the whole string "$params.<name>"',
    );
  }
  const position = POSITIONS.find((candidate) => candidate.field.test(field))?.position;
  if (!position)
    throw createPlaceholderError(
      field,
      'cannot be a placeholder; parameters may only narrow grants, timing and filters',
    );
  return [{ field, position, param: value.slice(PLACEHOLDER_PREFIX.length) }];
}

export function validatePlaceholders(manifest: Manifest, placeholders: Placeholder[]): void {
  const declarations = new Map(Object.entries(manifest.params ?? {}));
  // A parameter would otherwise choose among events that the card does not name.
  const patterns = manifest.trigger.events ?? manifest.trigger.schedule?.hints ?? [];
  const index = patterns.findIndex(({ module, name }) => module !== 'agent' && parsePlaceholderName(name));
  if (index >= 0) {
    const field = `trigger.${manifest.trigger.events ? 'events' : 'schedule.hints'}[${index}].name`;
    throw createPlaceholderError(field, 'cannot be a placeholder, unless the module is "agent"');
  }
  for (const { field, param, position } of placeholders) {
    const declaration = declarations.get(param);
    if (!declaration) throw createPlaceholderError(field, `names "${param}", which params does not declare`);
    const types = POSITIONS.find((candidate) => candidate.position === position)?.types ?? [];
    if (!types.includes(declaration.type)) {
      throw createPlaceholderError(
        field,
        `takes a parameter of type ${types.join(' or ')}, but "${param}" has type ${declaration.type}`,
      );
    }
    if (declaration.type === 'duration' && parseDurationOrThrow(declaration.max) > 365 * DAY) {
      throw createManifestError(
        'template_bound_invalid',
        `params.${param}.max`,
        'must be at most 365d for an interval',
      );
    }
  }
}
