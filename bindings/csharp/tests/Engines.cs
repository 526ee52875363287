// Stand-ins for what the two sample scripts use of Unity and Godot. They do nothing: with them the scripts
// compile, which shows that their calls into the library are right, and no more.

namespace UnityEngine
{
    public class Object
    {
        public static T Instantiate<T>(T original) => original;
        public static void Destroy(Object target) { }
    }

    public class GameObject : Object { public Transform transform => null; }
    public class MonoBehaviour : Object { public bool enabled { get; set; } }
    public class Camera : GameObject { public static Camera main => null; }
    public class Transform { public Vector3 position { get; set; } public Quaternion rotation { get; set; } }
    public struct Quaternion { public static Quaternion Euler(float x, float y, float z) => default; }
    public static class Debug { public static void Log(object text) { } }
    public static class Input { public static float GetAxisRaw(string name) => 0; }
    public static class Time { public static float unscaledDeltaTime => 0; }

    public record struct Vector3(float X, float Y, float Z)
    {
        public static Vector3 operator +(Vector3 a, Vector3 b) => default;
        public static Vector3 operator /(Vector3 a, float by) => default;
    }
}

namespace Godot
{
    public class ExportAttribute : Attribute { }
    public enum Colors { Black, SkyBlue, Gold }
    public record struct Rect2(float X, float Y, float Width, float Height) { public Vector2 Size => default; }
    public static class GD { public static void Print(string text) { } }
    public static class Input { public static Vector2 GetVector(string left, string right, string up, string down) => default; }

    public record struct Vector2(float X, float Y)
    {
        public static Vector2 operator -(Vector2 a, Vector2 b) => default;
        public static Vector2 operator /(Vector2 a, float by) => default;
    }

    public class Node2D
    {
        public virtual void _Ready() { }
        public virtual void _ExitTree() { }
        public virtual void _Process(double delta) { }
        public virtual void _Draw() { }
        public void SetProcess(bool on) { }
        public void QueueRedraw() { }
        public Rect2 GetViewportRect() => default;
        public void DrawSetTransform(Vector2 position) { }
        public void DrawRect(Rect2 rect, Colors colour) { }
        public void DrawCircle(Vector2 centre, float radius, Colors colour) { }
    }
}
