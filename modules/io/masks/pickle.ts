import { DecodeError } from "../codecs/decode-buffer.ts";

/** The record of a Python object that a pickle would construct by calling `factory`. Nothing is ever called. */
export class PickledObject {
  /** The value that Python would pass to `__setstate__`. */
  state: unknown;
  readonly factory: unknown;
  readonly args: unknown;

  constructor(factory: unknown, args: unknown) {
    this.factory = factory;
    this.args = args;
  }
}

/**
 * A stack machine for the binary pickle protocols 3 and 4, which `numpy.save` uses. Tuples, lists and sets become
 * arrays, dictionaries become maps, bytes become views of the input, and a global becomes [module, name].
 */
class PickleParser {
  private offset = 0;
  private readonly stack: unknown[] = [];
  private readonly marks: number[] = [];
  private readonly memo = new Map<number, unknown>();
  private readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  parse(): unknown {
    for (let opcode = this.readInteger(1); opcode !== 0x2e; opcode = this.readInteger(1)) {
      if (!this.pushValue(opcode)) this.updateState(opcode);
    }
    return this.stack.pop();
  }

  /** Executes an opcode that pushes one value, and returns false for any other opcode. */
  private pushValue(opcode: number): boolean {
    const push = (value: unknown) => this.stack.push(value) > 0;
    const readSized = (lengthBytes: number) => this.readBytes(this.readInteger(lengthBytes));
    switch (opcode) {
      case 0x4e: // NONE
        return push(null);
      case 0x88: // NEWTRUE
      case 0x89: // NEWFALSE
        return push(opcode === 0x88);
      case 0x4b: // BININT1
        return push(this.readInteger(1));
      case 0x4d: // BININT2
        return push(this.readInteger(2));
      case 0x4a: // BININT
        return push(this.readBytes(4).readInt32LE());
      case 0x47: // BINFLOAT
        return push(this.readBytes(8).readDoubleBE());
      case 0x43: // SHORT_BINBYTES
      case 0x8a: // LONG1, whose value is not decoded
        return push(readSized(1));
      case 0x42: // BINBYTES
        return push(readSized(4));
      case 0x8c: // SHORT_BINUNICODE
        return push(readSized(1).toString());
      case 0x58: // BINUNICODE
        return push(readSized(4).toString());
      case 0x29: // EMPTY_TUPLE
      case 0x5d: // EMPTY_LIST
      case 0x8f: // EMPTY_SET
        return push([]);
      case 0x7d: // EMPTY_DICT
        return push(new Map());
      case 0x85: // TUPLE1
      case 0x86: // TUPLE2
      case 0x87: // TUPLE3
        return push(this.stack.splice(0x84 - opcode));
      case 0x74: // TUPLE
      case 0x91: // FROZENSET
        return push(this.popToMark());
      case 0x68: // BINGET
      case 0x6a: // LONG_BINGET
        return push(this.memo.get(this.readInteger(opcode === 0x68 ? 1 : 4)));
      case 0x63: // GLOBAL
        return push([this.readLine(), this.readLine()]);
      case 0x93: // STACK_GLOBAL
        return push(this.stack.splice(-2));
      case 0x52: // REDUCE
      case 0x81: // NEWOBJ
        return push(new PickledObject(...(this.stack.splice(-2) as [unknown, unknown])));
      default:
        return false;
    }
  }

  /** Executes an opcode that changes the marks, the memo or the container at the top of the stack. */
  private updateState(opcode: number): unknown {
    switch (opcode) {
      case 0x80: // PROTO
        return this.readBytes(1);
      case 0x95: // FRAME
        return this.readBytes(8);
      case 0x28: // MARK
        return this.marks.push(this.stack.length);
      case 0x71: // BINPUT
      case 0x72: // LONG_BINPUT
        return this.memo.set(this.readInteger(opcode === 0x71 ? 1 : 4), this.stack.at(-1));
      case 0x94: // MEMOIZE
        return this.memo.set(this.memo.size, this.stack.at(-1));
      case 0x61: // APPEND
        return this.addItems(this.stack.splice(-1));
      case 0x73: // SETITEM
        return this.addItems(this.stack.splice(-2));
      case 0x65: // APPENDS
      case 0x75: // SETITEMS
      case 0x90: // ADDITEMS
        return this.addItems(this.popToMark());
      case 0x62: // BUILD
        return this.setState(this.stack.pop());
      default:
        throw new DecodeError(`it has the unsupported opcode 0x${opcode.toString(16)}`);
    }
  }

  private addItems(items: readonly unknown[]): void {
    const container = this.stack.at(-1);
    if (Array.isArray(container)) for (const item of items) container.push(item);
    if (container instanceof Map) for (let i = 0; i < items.length; i += 2) container.set(items[i], items[i + 1]);
  }

  private setState(state: unknown): void {
    const target = this.stack.at(-1);
    if (target instanceof PickledObject) target.state = state;
  }

  private popToMark(): unknown[] {
    return this.stack.splice(this.marks.pop() ?? 0);
  }

  private readBytes(length: number): Buffer {
    if (length < 0 || this.offset + length > this.bytes.length) throw new DecodeError("it is truncated");
    this.offset += length;
    return this.bytes.subarray(this.offset - length, this.offset);
  }

  private readInteger(length: number): number {
    return this.readBytes(length).readUIntLE(0, length);
  }

  private readLine(): string {
    const line = this.readBytes(this.bytes.indexOf("\n", this.offset) - this.offset);
    this.offset++;
    return line.toString();
  }
}

/**
 * Parses a Python pickle as data, without importing or executing anything that it names.
 * @throws {DecodeError} If the pickle is truncated or has an unsupported opcode.
 */
export const parsePickle = (bytes: Buffer): unknown => new PickleParser(bytes).parse();
