/** An error with a code, like those of `node:fs`. */
export function systemError(code: string, message: string): NodeJS.ErrnoException {
  return Object.assign(new Error(message), { code })
}

export function notRegularFile(path: string, isFolder: boolean): NodeJS.ErrnoException {
  return isFolder
    ? systemError('EISDIR', `${path} is a folder.`)
    : systemError('EINVAL', `${path} is not a regular file.`)
}

export function becameLink(path: string): NodeJS.ErrnoException {
  return systemError('ELOOP', `${path} was moved or became a link after it was checked, so it was left alone.`)
}
