// Written by `kemory connect`, which replaces it; `kemory disconnect` removes it.
// OpenCode fails the user's run if a handler throws, so none does but the guard, to deny a call.
import { spawn } from "node:child_process"

const KEMORY = __KEMORY_ARGV__
const AGENT = "__KEMORY_AGENT__"
const HOOKS = __KEMORY_HOOKS__
const BRIEF_DEADLINE_MS = 10000 // A backstop: the hook ends itself sooner.
const LOOKUP_DEADLINE_MS = 1000

const within = (ms, promise) =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, ms)
    promise.then(resolve, () => resolve()).finally(() => clearTimeout(timer))
  })

const quietly = (handler) => async (input, output) => {
  try {
    await handler(input, output)
  } catch {}
}

function start(words, payload, options) {
  const [program, ...flags] = KEMORY
  const child = spawn(program, [...flags, ...words], { windowsHide: true, ...options })
  child.on("error", () => {})
  child.stdin.on("error", () => {})
  child.stdin.end(JSON.stringify(payload))
  return child
}

function ask(kind, payload) {
  const answer = new Promise((resolve, reject) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], timeout: BRIEF_DEADLINE_MS }
    const child = start(["hook", kind, "--agent", AGENT], payload, options)
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.on("error", reject)
    child.on("close", (status) => resolve(status === 0 ? Buffer.concat(chunks).toString() : ""))
  })
  return within(BRIEF_DEADLINE_MS, answer)
}

function capture(payload) {
  const options = { stdio: ["pipe", "ignore", "ignore"], detached: true }
  start(["hook", "capture", "--agent", AGENT], payload, options).unref()
}

// `opencode run` puts quotes around each argument that has a space, and escapes those inside.
function asTyped(text) {
  if (!process.argv.includes("run")) return text
  const quoted = (word) => `"${word.replaceAll('"', '\\"')}"`
  const spaced = process.argv.filter((word) => word.includes(" "))
  return spaced.reduce((typed, word) => typed.replace(quoted(word), () => word), text)
}

export const KemoryMemory = async ({ client, directory }) => {
  const briefs = new Map()
  const compacted = new Set()
  const isTopLevel = new Map()
  const pending = new Set()

  // A resumed session announces nothing, so it is looked up.
  async function belongsToUser(id) {
    if (!isTopLevel.has(id)) {
      const found = await within(LOOKUP_DEADLINE_MS, client.session.get({ path: { id } }))
      if (found?.data) isTopLevel.set(id, !found.data.parentID)
    }
    return isTopLevel.get(id)
  }

  return {
    event: quietly(({ event: { type, properties } }) => {
      if (type === "session.created") isTopLevel.set(properties.info.id, !properties.info.parentID)
      if (type === "session.compacted") {
        compacted.add(properties.sessionID)
        briefs.delete(properties.sessionID)
      }
    }),

    "experimental.chat.system.transform": quietly(async ({ sessionID }, output) => {
      if (!sessionID || !(await belongsToUser(sessionID))) return
      if (!briefs.has(sessionID)) {
        const source = compacted.has(sessionID) ? "compact" : "startup"
        briefs.set(sessionID, ask("session-start", { session_id: sessionID, cwd: directory, source }))
      }
      const brief = (await briefs.get(sessionID))?.trim()
      // A project's copy of this plugin may have added it already.
      if (brief && !output.system.some((text) => text.includes(brief))) output.system.push(brief)
    }),

    "chat.message": quietly(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
      const text = typed.map((part) => asTyped(part.text)).join("\n")
      if (!text.trim()) return
      const save = quietly(async () => {
        if (!(await belongsToUser(sessionID))) return
        capture({ session_id: sessionID, cwd: directory, prompts: [{ id: message.id, text }] })
      })
      const saving = save().then(() => pending.delete(saving))
      pending.add(saving)

      const id = `${typed.at(-1).id}-kemory`
      if (parts.some((part) => part.id === id) || !(await belongsToUser(sessionID))) return
      const payload = { session_id: sessionID, cwd: directory, prompt: text }
      const context = (await ask("prompt", payload))?.trim()
      if (!context) return
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true })
    }),

    "tool.execute.before": async (input, output) => {
      if (!HOOKS.includes("guard")) return
      const payload = { cwd: directory, tool_name: input?.tool, tool_input: output?.args }
      const reason = (await ask("guard", payload))?.trim()
      if (reason) throw new Error(reason)
    },

    "tool.execute.after": quietly(async ({ tool }, result) => {
      if (!HOOKS.includes("failure") || tool !== "bash" || !result.metadata.exit) return
      const fix = await ask("failure", { cwd: directory, tool_name: tool, error: result.output })
      if (fix) result.output += `\n\n${fix}`
    }),

    dispose: quietly(() => Promise.all(pending)),
  }
}
