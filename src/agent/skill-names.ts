import type { Skill } from '../ports/project.js'

/** The skill with this name, or else the only one that has it as an alias. */
export function findSkill(skills: readonly Skill[], name: string): Skill | undefined {
  const exact = skills.find((skill) => skill.name === name)
  if (exact) return exact
  const matches = skills.filter(({ aliases }) => aliases?.includes(name))
  return matches.length === 1 ? matches[0] : undefined
}
