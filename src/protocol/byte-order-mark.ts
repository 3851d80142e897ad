/** PowerShell and .NET put one before the UTF-8 that they write. */
export function withoutByteOrderMark(frame: Buffer): Buffer {
  return frame[0] === 0xef && frame[1] === 0xbb && frame[2] === 0xbf ? frame.subarray(3) : frame;
}
