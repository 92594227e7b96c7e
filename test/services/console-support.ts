// Chromium in front of the real server. Needs it on the PATH, or in CHROMIUM.
import axe from 'axe-core'
import { chromium } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'
import { findProgram } from '../../scripts/services/programs.mjs'
import { KEY } from '../serve/support.js'

const FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update']

export const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true }

export function launchBrowser() {
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? findProgram('chromium'), args: FLAGS })
}

/** A tab that is signed in. Its test fails on an uncaught error, a breach of the policy, or the key in an address. */
export async function openConsole(browser, url, path = '', { key = KEY, ...options } = {}) {
  const context = await browser.newContext(options)
  const page = await context.newPage()
  const faults = []
  page.on('pageerror', (error) => faults.push(error.message))
  page.on('console', (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()))
  page.on('dialog', (dialog) => (dialog.type() === 'confirm' ? dialog.accept() : faults.push(dialog.message())))
  page.on('request', (request) => {
    if (!request.url().startsWith(url) || request.url().includes(KEY)) faults.push(request.url())
  })
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })

  await page.goto(`${url}/#/${path}`)
  if (key) await signIn(page, key)
  return page
}

export async function signIn(page, key) {
  await page.getByLabel('Key').fill(key)
  await page.keyboard.press('Enter')
}

export const click = (page, name, role = 'button') => page.getByRole(role, { name, exact: true }).click()
export const follow = (page, name) => click(page, name, 'link')
export const see = (page, text) => page.getByText(text).first().waitFor()
export const textsOf = (page, selector) => page.locator(selector).allTextContents()

/** Checks the page as it stands with axe, light and dark, and that nothing makes it scroll sideways. */
export async function expectAccessible(page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source)
  for (const [colorScheme, runOnly] of [['dark', 'color-contrast'], ['light']]) {
    await page.emulateMedia({ colorScheme })
    const options = { runOnly, resultTypes: ['violations'], preload: false }
    const { violations } = await page.evaluate((given) => window.axe.run(given), options)
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`)).toEqual([])
  }
  const tooWide = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.tagName)
  expect(await page.locator('html, main, .pane').evaluateAll(tooWide)).toEqual([])
}
