// Put it on an empty object, and give it any prefab as the figure. The map lies on the x-z plane.
using System.Collections.Generic;
using Nearcast;
using UnityEngine;

public class Walker : MonoBehaviour
{
    const float PixelsPerUnit = 32;

    public string address = "tcp://127.0.0.1:7400";
    public GameObject figure;

    readonly Dictionary<ulong, GameObject> figures = new Dictionary<ulong, GameObject>();
    Client client;

    void Start() => client = new Client(address, new Options { Wants = Wants.Pose, Clearance = 12 });

    void OnDestroy() => client?.Dispose();

    void Update()
    {
        while (client.Poll())
        {
            if (client.View.Update.Enter) foreach (ulong id in new List<ulong>(figures.Keys)) Remove(id);
            foreach (ulong id in client.View.Update.Gone) Remove(id);
        }
        if (client.Status == Status.Closed)
        {
            Debug.Log($"Disconnected. {client.Close}");
            enabled = false;
        }
        if (client.View.Me == null) return;

        client.Walk(Input.GetAxisRaw("Horizontal"), -Input.GetAxisRaw("Vertical"), Time.unscaledDeltaTime);
        foreach (Entity other in client.View.Entities) Draw(other);
        Camera.main.transform.position = Draw(client.View.Me) + new Vector3(0, 20, 0);
        Camera.main.transform.rotation = Quaternion.Euler(90, 0, 0);
    }

    Vector3 Draw(Entity entity)
    {
        if (!figures.TryGetValue(entity.Id, out GameObject shown)) figures[entity.Id] = shown = Instantiate(figure);
        Point at = client.Position(entity);
        shown.transform.rotation = Quaternion.Euler(0, (float)at.Yaw, 0);
        return shown.transform.position = new Vector3((float)at.X, (float)at.Z, (float)-at.Y) / PixelsPerUnit;
    }

    void Remove(ulong id)
    {
        if (figures.Remove(id, out GameObject shown)) Destroy(shown);
    }
}
