import type { DeniedModelsMatch } from '../../api/index.js'

/**
 * Tells which models a `deniedModels` list blocks. An entry is a family (`opus`), a version (`opus-4`,
 * `claude-opus-4-5`) or a whole id, and also covers the dated and cloud spellings of the ids that it names.
 */
export async function matchDeniedModels(
  models: readonly string[],
  deniedModels: readonly string[] | undefined,
): Promise<DeniedModelsMatch> {
  return {
    denied: models.map((model) => isModelDenied(model, deniedModels)),
    warnings: (deniedModels ?? [])
      .filter((entry) => normalizeModelName(entry) === undefined)
      .map((entry) => `The deniedModels entry ${JSON.stringify(entry)} names no model, so it blocks none.`),
  }
}

export function isModelDenied(model: string, deniedModels: readonly string[] = []): boolean {
  return deniedModels.map(normalizeModelName).some((words) => words && normalizeModelName(model)?.includes(words))
}

/** Each word between spaces, so that only whole words match. A suffix such as `[1m]` names no other model. */
function normalizeModelName(name: string): string | undefined {
  const words = name
    .toLowerCase()
    .replace(/\[\w+\]$/, '')
    .match(/[a-z0-9]+/g)
  return words ? ` ${words.join(' ')} ` : undefined
}
