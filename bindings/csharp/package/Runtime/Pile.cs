#nullable enable
using System;

namespace Nearcast
{
    /// <summary>A list that is read as a span, so that neither filling nor reading it allocates once it has grown.</summary>
    internal sealed class Pile<T>
    {
        T[] items;

        public Pile(int room = 0) => items = room == 0 ? Array.Empty<T>() : new T[room];

        public int Count { get; private set; }

        public Span<T> Span => items.AsSpan(0, Count);

        public ref T this[int index] => ref items[index];

        public void Clear() => Count = 0;

        public void Add(in T item) => Extend(1)[0] = item;

        public void Add(ReadOnlySpan<T> more) => more.CopyTo(Extend(more.Length));

        /// <summary>The new items hold whatever was there.</summary>
        public Span<T> Extend(int count)
        {
            if (Count + count > items.Length) Array.Resize(ref items, Math.Max(Math.Max(2 * items.Length, 8), Count + count));
            Count += count;
            return items.AsSpan(Count - count, count);
        }

        public ReadOnlyMemory<T> Last(int count) => items.AsMemory(Count - count, count);

        public T Pop() => items[--Count];

        public void DropLast(int count) => Count -= count;

        public void DropFirst(int count)
        {
            Span.Slice(count).CopyTo(items);
            Count -= count;
        }

        /// <summary>The last item takes its place.</summary>
        public void RemoveAt(int index) => items[index] = items[--Count];
    }
}
