// For Godot 4 with .NET. Attach it to a Node2D, and walk with the arrow keys.
using Godot;
using Nearcast;

public partial class Walker2D : Node2D
{
    [Export] public string Address { get; set; } = "tcp://127.0.0.1:7400";

    Client client;

    public override void _Ready() => client = new Client(Address, new Options { Clearance = 10 });

    public override void _ExitTree() => client.Dispose();

    public override void _Process(double delta)
    {
        while (client.Poll())
        {
            foreach (Message message in client.View.Update.Messages) GD.Print($"{message.Bytes.Length} bytes from the game");
        }
        if (client.Status == Status.Closed)
        {
            GD.Print($"Disconnected. {client.Close}");
            SetProcess(false);
        }
        Vector2 wish = Input.GetVector("ui_left", "ui_right", "ui_up", "ui_down");
        client.Walk(wish.X, wish.Y, delta);
        QueueRedraw();
    }

    public override void _Draw()
    {
        if (client?.View.Me is not Entity me) return;
        DrawSetTransform(GetViewportRect().Size / 2 - Place(me));
        Pos tile = client.View.Map.Tile;
        for (int row = client.Pos.Y / tile.Y - 12; row <= client.Pos.Y / tile.Y + 12; row++)
        {
            for (int column = client.Pos.X / tile.X - 20; column <= client.Pos.X / tile.X + 20; column++)
            {
                if (client.View.ClassAt(new Pos(column, row)) == TileClass.Ground) continue;
                DrawRect(new Rect2(column * tile.X, row * tile.Y, tile.X, tile.Y), Colors.Black);
            }
        }
        foreach (Entity other in client.View.Entities) DrawCircle(Place(other), 10, Colors.SkyBlue);
        DrawCircle(Place(me), 10, Colors.Gold);
    }

    Vector2 Place(Entity entity)
    {
        Point at = client.Position(entity);
        return new Vector2((float)at.X, (float)at.Y);
    }
}
